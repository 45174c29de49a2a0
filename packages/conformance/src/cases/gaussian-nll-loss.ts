import { arrayAt, type Call } from '../call.js';
import { fromValues, type Shape } from '../host-array.js';
import { REAL_DTYPES } from '../precision.js';
import type { Random } from '../random.js';
import { Table, around, shapes, type Case, type Row, type Rows } from './case.js';
import { addLossOptionCases, chooseLossOptions, everyReduction, lossCall, type LossSpec } from './loss.js';

export interface GaussianNllLossSpec extends LossSpec {
  /** Default: the input's shape. */
  target?: Shape;
  /** A shape, or the number itself. Default: the input's shape. */
  variance?: Shape | number;
  eps?: number;
  full?: boolean;
}

export function gaussianNllLossCall(spec: GaussianNllLossSpec, random: Random): Call {
  const { shape, dtype, target = shape, variance = shape, eps, full } = spec;
  const input = random.array(shape, dtype, -2, 2);
  // A costly last element, so that even a long sum shows whether it was counted.
  if (input.data.length > 1000) input.data[input.data.length - 1] = 30;
  const operands = [
    input,
    random.array(target, dtype, -2, 2),
    typeof variance === 'number' ? variance : random.array(variance, dtype, 0.2, 3),
  ];
  return lossCall(spec, random, shape, operands, { eps, full });
}

export function chooseGaussianOptions(
  choose: Random,
  spec: GaussianNllLossSpec,
): Partial<GaussianNllLossSpec> {
  return {
    ...chooseLossOptions(choose, spec),
    eps: choose.pick([undefined, undefined, 0.9]),
    full: choose.pick([undefined, false, true]),
  };
}

const varying = (shape: Shape, ...variances: (Shape | number)[]): Row<GaussianNllLossSpec>[] =>
  variances.map((variance) => ({ shape, variance }));

/** Every way of giving some of a shape's axes a size of 1. */
function broadcasts(shape: Shape): Shape[] {
  return Array.from({ length: 2 ** shape.length }, (_, ones) =>
    shape.map((size, axis) => ((ones >> axis) & 1 ? 1 : size)),
  );
}

const SWEEP: Rows<GaussianNllLossSpec> = {
  quick: [
    ...varying([], [], 0.6),
    ...varying([1029], [1029], [1], 1.7),
    ...varying([37, 70], [37], [1, 70]),
    ...varying([3, 5, 7], [3, 1, 7], [1, 5, 1]),
    { shape: [9, 12], target: [1, 12] },
    { shape: [9, 12], target: [9, 1], variance: 2 },
  ],
  default: [
    ...shapes(...[1, 2, ...around(4, 16, 64, 256, 1024, 4096)].map((size) => [size])),
    ...[1, 2, 3, 4, 8, 9, 31, 32, 33, 128, 257, 1025].flatMap((columns) => {
      const rows = Math.floor(3000 / columns) | 1;
      return varying([rows, columns], [rows], [1, columns]);
    }),
    ...varying([6, 6], [6], [6, 1], [1, 6], [], [1], [1, 1]),
    ...varying([4, 3, 5], [4, 3], ...broadcasts([4, 3, 5])),
    ...broadcasts([4, 3, 6]).flatMap((target, i, all) => [
      { shape: [4, 3, 6], target },
      { shape: [4, 3, 6], target, variance: all[(3 * i + 2) % all.length]! },
    ]),
    { shape: [2, 3, 2, 3, 2, 3], target: [1, 3, 1, 3, 1, 3], variance: [2, 1, 2, 1, 2, 1] },
    { shape: [2, 3, 2, 3, 2, 3], target: [2, 3, 1, 1, 2, 3], variance: [1, 3, 1, 3, 1, 3] },
    ...varying([130001], [130001], [], 0.4),
    ...varying([70001, 2], [70001], [1, 2]),
    ...varying([3, 40001], [3], [1, 40001]),
    ...varying([8, 3, 40, 41], [1, 3, 1, 1], [8, 1, 40, 41]),
  ],
  full: [...varying([1200007], [1200007], 2.5), ...varying([700, 703], [700], [1, 703], [1])],
};

/** A variance of each kind. */
const KINDS: Rows<GaussianNllLossSpec> = {
  quick: varying([9, 13], [9, 13], [9]),
  default: [
    ...varying([9, 13], [1, 13], [1]),
    ...varying([70, 300], [70, 300], [70], [1, 300]),
    ...varying([4, 3, 5], [4, 1, 5]),
  ],
};

function plantVariances(...values: number[]): (call: Call) => void {
  return (call) => {
    const variance = arrayAt(call, 2);
    const rounded = fromValues([values.length], variance.dtype, values).data;
    rounded.forEach(
      (value, i) =>
        (variance.data[Math.floor(((i + 1) * variance.data.length) / (values.length + 0.01))] = value),
    );
  };
}

export function gaussianNllLossCases(): Case[] {
  const table = new Table(REAL_DTYPES, gaussianNllLossCall);
  addLossOptionCases(table, { shape: [11, 7] }, { shape: [0, 7] });
  return table
    .add('sweep', SWEEP, { with: chooseGaussianOptions })
    .add('no elements', { default: everyReduction(varying([3, 0], [3], [1], 2)) })
    .add('number below eps', { default: varying([5, 4], 0, 1e-9, 1e-5) })
    .add('variance below eps', KINDS, { with: { reduction: 'none' }, edit: plantVariances(1e-7, -0, 0) })
    .add('NaN variance', KINDS, { with: { reduction: 'none' }, edit: plantVariances(NaN) })
    .add('NaN input and target', KINDS, {
      with: chooseLossOptions,
      edit: (call) => (arrayAt(call, 0).data[2] = arrayAt(call, 1).data[40] = NaN),
    })
    .add(
      'negative variance',
      { ...KINDS, full: shapes([300007]) },
      {
        with: chooseLossOptions,
        edit: plantVariances(-0.001, -Infinity, -2),
      },
    )
    .add('negative variance and no elements', { default: varying([3, 0], [3]) }, { edit: plantVariances(-1) })
    .add(
      'long sum of equal terms',
      { default: varying([300001, 2], [1], [1, 2]), full: varying([2, 750001], [1], [2]) },
      {
        dtypes: ['float32'],
        edit(call) {
          arrayAt(call, 0).data.fill(Math.fround(0.7));
          arrayAt(call, 1).data.fill(0);
        },
      },
    ).cases;
}
