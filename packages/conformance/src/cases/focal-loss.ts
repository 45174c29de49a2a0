import type { Dtype } from '@loglik/core';
import { arrayAt, type Call } from '../call.js';
import { fromValues, generate } from '../host-array.js';
import { INTEGER_DTYPES, REAL_DTYPES, round, isInteger, lossDtype } from '../precision.js';
import type { Random } from '../random.js';
import { Table, around, shapes, type Case, type Row, type Rows } from './case.js';
import { BAD_LABELS, plantBadLabels, randomLabels } from './labels.js';
import { addLossOptionCases, chooseLossOptions, everyReduction, lossCall, type LossSpec } from './loss.js';

export interface FocalLossSpec extends LossSpec {
  /** Default: int32. */
  labels?: Dtype;
  /** In place of labels. */
  dense?: Dtype;
  alpha?: number | null;
  gamma?: number;
  labelSmoothing?: number;
  numClasses?: number;
  ignoreIndex?: number;
  backgroundIndex?: number;
  /** Makes all but one row in this many background, as in detection. */
  oneIn?: number;
  /** A label to plant. */
  bad?: number;
}

export function focalLossCall(spec: FocalLossSpec, random: Random): Call {
  const { shape, dtype, labels = 'int32', dense, alpha, gamma, labelSmoothing } = spec;
  const { numClasses, ignoreIndex, backgroundIndex } = spec;
  const input = random.array(shape, dtype, -6, 4);
  // A costly last cell, so that even a long sum shows whether it was counted.
  if (input.data.length > 1000) input.data[input.data.length - 1] = 60;
  const softOrHard = (): number =>
    isInteger(dense!) || random.below(3) > 0 ? random.below(2) : random.uniform();
  const special = [ignoreIndex ?? -2, backgroundIndex ?? -1, backgroundIndex ?? -1];
  const target = dense
    ? generate(shape, dense, softOrHard)
    : randomLabels(shape.slice(0, -1), labels, numClasses ?? shape.at(-1)!, special, random);
  for (let i = 0; spec.oneIn && i < target.data.length; i++)
    if (random.below(spec.oneIn) > 0) target.data[i] = special[1]!;
  const options = { alpha, gamma, labelSmoothing, numClasses, ignoreIndex, backgroundIndex };
  return lossCall(spec, random, shape, [input, target], options);
}

export function chooseFocalOptions(choose: Random, spec: FocalLossSpec): Partial<FocalLossSpec> {
  return {
    ...chooseLossOptions(choose, spec),
    alpha: choose.pick([undefined, undefined, 0.6, null, -1]),
    gamma: choose.pick([undefined, undefined, undefined, 0, 0.5, 1, 1.5, 3]),
    labelSmoothing: choose.pick([undefined, undefined, 0.1]),
  };
}

export function chooseFocalLabelOptions(choose: Random, spec: FocalLossSpec): Partial<FocalLossSpec> {
  const columns = spec.shape.at(-1)!;
  return {
    ...chooseFocalOptions(choose, spec),
    labels: choose.pick(columns <= 256 ? INTEGER_DTYPES : ['int32', 'int64']),
    numClasses: choose.pick([undefined, undefined, columns, Math.ceil(columns * 0.7)]),
    ...choose.pick([
      {},
      {},
      { ignoreIndex: 255, backgroundIndex: 254 },
      { ignoreIndex: -1, backgroundIndex: columns },
    ]),
  };
}

const LABEL_SWEEP: Rows<FocalLossSpec> = {
  quick: shapes([5], [1, 1], [300, 1], [67, 3], [2, 3, 11], [50, 80], [41, 91], [3, 1203]),
  default: [
    ...[2, 6, 12, 20, 365, 1000, ...around(4, 8, 16, 32, 64, 128, 256)].map((columns) => ({
      shape: [Math.floor(3000 / columns) | 1, columns],
    })),
    ...shapes([70001, 2], [3001, 80], [3, 20001], [1, 70001]),
  ],
  full: shapes([15013, 80], [5003, 91], [300001, 1]),
};

/** Kernels take long runs of background by a path of their own. */
const MOSTLY_BACKGROUND: Rows<FocalLossSpec> = {
  quick: [{ shape: [130, 80], oneIn: 20 }],
  default: [
    { shape: [9001, 3], oneIn: 300 },
    { shape: [900, 29], oneIn: 40, labels: 'int64', reduction: 'sum' },
    { shape: [400, 91], oneIn: 12, gamma: 1.5, labelSmoothing: 0.1 },
    { shape: [40, 1203], oneIn: 3 },
  ],
};

const DENSE_SWEEP: Rows<FocalLossSpec> = {
  quick: shapes([1], [7], [5, 13], [2, 3, 700]),
  default: shapes(...[2, ...around(4, 16, 64, 256, 1024, 4096)].map((size) => [size]), [130001]),
  full: shapes([1200007]),
};

/** Each logit as a positive and as a negative, in both target forms. */
function atLogits(
  table: Table<FocalLossSpec>,
  name: string,
  magnitudesFor: (dtype: Dtype) => number[],
): void {
  const rows = (gamma: number): Row<FocalLossSpec>[] =>
    [undefined, 0.1].flatMap((labelSmoothing) => [
      { shape: [4, 12], gamma, labelSmoothing },
      { shape: [4, 12], gamma, labelSmoothing, dense: 'float32' },
    ]);
  table.add(
    name,
    { quick: rows(2).slice(0, 2), default: [...rows(2).slice(2), ...[0, 0.5, 1, 3.5].flatMap(rows)] },
    {
      with: { reduction: 'none' },
      edit(call, { dtype, dense }) {
        const magnitudes = magnitudesFor(dtype);
        const values = [...magnitudes, ...magnitudes.map((magnitude) => -magnitude)];
        const shape = [2 * values.length, 1];
        const isPositive = (i: number): number => (i < values.length ? 1 : 0);
        call.operands = [
          fromValues(shape, dtype, values),
          dense
            ? generate(shape, dense, isPositive)
            : generate([shape[0]!], 'int32', (i) => isPositive(i) - 1),
        ];
      },
    },
  );
}

export function focalLossCases(): Case[] {
  const table = new Table(REAL_DTYPES, focalLossCall);
  const row = { shape: [23, 7] };
  const regimes = { quick: [row], default: shapes([300, 80], [5, 1203], [700, 2]) };
  addLossOptionCases(table, row, { shape: [0, 7] });
  atLogits(table, 'tails', (dtype) => [
    0,
    1e-3,
    1,
    5,
    9,
    12,
    15,
    17,
    20,
    28,
    40,
    dtype === 'float64' ? 300 : 80,
  ]);
  atLogits(table, 'saturated', (dtype) => {
    const largest = { float16: 65504, float64: 1e300 }[dtype as string] ?? 1e38;
    return [2000, 1e4, round(dtype, Math.sqrt(largest) * 10), largest];
  });
  return table
    .add('labels', LABEL_SWEEP, { with: chooseFocalLabelOptions })
    .add('labels', { default: shapes([3, 4], [6, 5], [2, 2, 7]) }, { with: chooseFocalLabelOptions })
    .add('labels', MOSTLY_BACKGROUND)
    .add('dense', DENSE_SWEEP, {
      with: (choose, spec) => ({
        ...chooseFocalOptions(choose, spec),
        dense: choose.pick([spec.dtype, spec.dtype, lossDtype(spec.dtype), 'uint8']),
      }),
    })
    .add('dense dtypes', { default: [...REAL_DTYPES, ...INTEGER_DTYPES].map((dense) => ({ ...row, dense })) })
    .add('no cells', { default: everyReduction([{ shape: [3, 0], dense: 'float32' as const }]) })
    .add('extreme options', {
      default: [{ alpha: 0 }, { alpha: 1 }, { gamma: 0.01 }, { gamma: 8 }, { labelSmoothing: 1 }].flatMap(
        (option) => [
          { ...row, ...option, reduction: 'none' as const },
          { ...row, ...option, reduction: 'none' as const, dense: 'float32' as const },
        ],
      ),
    })
    .add('special labels', {
      default: [
        { ...row, backgroundIndex: 0 },
        { ...row, ignoreIndex: 3 },
        { ...row, labels: 'int64', ignoreIndex: 2 ** 32 + 1, backgroundIndex: 2 ** 32 + 2 },
        { ...row, labels: 'int32', ignoreIndex: 2 ** 32 + 1, backgroundIndex: 2 ** 32 + 2 },
        { shape: [40, 256], labels: 'uint8' },
      ],
    })
    .add('skipped cells hold NaN', regimes, {
      with: (choose, spec) => ({ ...chooseFocalOptions(choose, spec), numClasses: spec.shape[1]! - 1 }),
      edit(call, { shape, numClasses }) {
        const [input, labels] = [arrayAt(call, 0).data, arrayAt(call, 1).data];
        labels[1] = -2;
        for (let i = 0; i < input.length; i++) {
          if (i % shape[1]! < numClasses! && labels[Math.floor(i / shape[1]!)] !== -2) continue;
          input[i] = i % 2 === 0 ? NaN : Infinity;
          if (typeof call.gradOutput === 'object' && call.gradOutput.shape.length > 0)
            call.gradOutput.data[i] = NaN;
        }
      },
    })
    .add(
      'NaN logit',
      {
        default: [0, 1.5, 2].flatMap((gamma) =>
          everyReduction([
            { ...row, gamma },
            { ...row, gamma, dense: 'float32' as const },
          ]),
        ),
      },
      { dtypes: ['float32', 'float16'], edit: (call) => (arrayAt(call, 0).data[3] = NaN) },
    )
    .add(
      'all ignored',
      { default: [...everyReduction([row]), { ...row, emptyMean: 'zero' }] },
      { edit: (call) => arrayAt(call, 1).data.fill(-2) },
    )
    .add(
      'long sum of equal terms',
      { default: shapes([8001, 80]), full: shapes([25001, 80]) },
      { dtypes: ['float32'], edit: (call) => arrayAt(call, 0).data.fill(0.75) },
    )
    .add(
      'label in the padding',
      { ...regimes, full: shapes([100003, 3]) },
      {
        with: (choose, spec) => ({ ...chooseFocalOptions(choose, spec), numClasses: spec.shape[1]! - 1 }),
        edit: (call, { numClasses }) => plantBadLabels(call, numClasses!),
      },
    )
    .add(
      'bad label',
      { default: [...BAD_LABELS, { bad: 7 }, { bad: -100 }].map((bad) => ({ ...row, ...bad })) },
      { dtypes: ['float32'], with: chooseLossOptions, edit: (call, { bad }) => plantBadLabels(call, bad!) },
    ).cases;
}
