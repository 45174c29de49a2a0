import {
  CaseTable,
  around,
  broadcasts,
  mapRows,
  shapes,
  thinned,
  withChoices,
  withRandomOnes,
  type Case,
  type Row,
  type Rows,
  type Spec,
  type Topic,
} from '../cases/case.js';
import {
  addLossOptionCases,
  chooseLossOptions,
  everyReduction,
  lossCall,
  withCostlyEnd,
  zeroDivisors,
  type LossSpec,
} from '../cases/loss.js';
import {
  broadcastIndices,
  floats,
  fromValues,
  generate,
  sameShape,
  zeros,
  type Shape,
  type HostArray,
} from '../host-array.js';
import { REAL_DTYPES, lossDtype, round, smallestPositive } from '../precision.js';
import type { Random } from '../random.js';
import { Reducer } from '../reference/loss.js';
import { estimate, exponentialGrowth, type Outcome } from '../reference/outcome.js';
import { HALF_LOG_TWO_PI, times } from '../reference/scalars.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { lossOp } from '../tested-op.js';

/** For each element of the input, the index of its variance. */
function varianceIndices(input: Shape, variance: Shape): Int32Array {
  const isOneARow = input.length > 0 && sameShape(variance, input.slice(0, -1));
  return broadcastIndices(input, isOneARow ? [...variance, 1] : variance);
}

function reference(call: TestCall): Outcome {
  const [input, target, given] = call.operands as [HostArray, HostArray, HostArray | number];
  const { eps = 1e-6, full = false, logVariance: isLog = false } = call.options;
  const variance = typeof given === 'number' ? fromValues([], 'float64', [given]) : given;
  const targetAt = broadcastIndices(input.shape, target.shape);
  const varianceAt = varianceIndices(input.shape, variance.shape);
  const constant = full ? HALF_LOG_TWO_PI : 0;
  const isBad = (value: number): boolean => !isLog && value < 0;

  const reducer = new Reducer(call, input.data.length);
  const terms = estimate(input.shape, lossDtype(input.dtype));
  const grad = estimate(input.shape, input.dtype);
  const gradVariance = estimate(variance.shape, variance.dtype);
  const lost = new Float64Array(variance.data.length);

  for (let i = 0; i < input.data.length; i++) {
    const j = varianceAt[i]!;
    const stored = variance.data[j]!;
    if (isBad(stored)) terms.data[i] = grad.data[i] = NaN;
    if (isBad(stored) || reducer.isEmpty) continue;

    // The order of these steps keeps each within range whenever the results are.
    const difference = input.data[i]! - target.data[targetAt[i]!]!;
    const v = isLog ? 1 : Math.max(stored, eps);
    const logV = isLog ? stored : Math.log(v);
    const inverseDeviation = isLog ? Math.exp(-stored / 2) : 1;
    const slope = isLog ? times(times(difference, inverseDeviation), inverseDeviation) : difference / v;
    const squared = slope * difference;
    const growth = isLog ? exponentialGrowth(stored) : 1;
    const factor = reducer.gradientScale(i);
    terms.data[i] = (logV + squared) / 2 + constant;
    terms.scale[i] = (1 + Math.abs(logV) + squared * growth) / 2 + constant;
    grad.data[i] = factor * slope;
    grad.scale[i] = Math.abs(grad.data[i]!) * growth;

    // Kahan's sum: one variance can serve millions of elements.
    const term = (factor * (1 - squared)) / 2 / v - lost[j]!;
    const total = gradVariance.data[j]! + term;
    lost[j] = Number.isFinite(total) ? total - gradVariance.data[j]! - term : 0;
    gradVariance.data[j] = total;
    gradVariance.scale[j]! += (Math.abs(factor) * (1 + squared * growth)) / 2 / v;
  }

  let fault: number | undefined;
  variance.data.forEach((value, j) => {
    if (!isBad(value)) return;
    fault ??= j;
    gradVariance.data[j] = NaN;
  });
  const loss = reducer.loss(terms, fault !== undefined);
  return { results: { loss, grad, gradVariance: typeof given === 'number' ? null : gradVariance }, fault };
}

interface GaussianSpec extends LossSpec {
  /** Default: the input's shape. */
  target?: Shape;
  /** A shape, or the number itself. Default: the input's shape. */
  variance?: Shape | number;
  eps?: number;
  full?: boolean;
  logVariance?: boolean;
}

function build(spec: GaussianSpec, random: Random): TestCall {
  const { shape, dtype, target = shape, variance = shape, eps, full, logVariance } = spec;
  const operands = [
    withCostlyEnd(random.array(shape, dtype, -2, 2), 30),
    random.array(target, dtype, -2, 2),
    typeof variance === 'number' ? variance : random.array(variance, dtype, logVariance ? -2 : 0.2, 3),
  ];
  return lossCall(spec, random, shape, operands, { eps, full, logVariance });
}

function chooseOptions(choose: Random, spec: GaussianSpec): Partial<GaussianSpec> {
  return {
    ...chooseLossOptions(choose, spec),
    eps: spec.logVariance ? undefined : choose.pick([undefined, undefined, 0.9]),
    full: choose.pick([undefined, false, true]),
  };
}

function chooseOperands(choose: Random, { shape }: Spec): Partial<GaussianSpec> {
  const broadcast = (): Shape => withRandomOnes(choose, shape);
  return {
    target: broadcast(),
    variance: choose.pick([broadcast(), broadcast(), shape.slice(0, -1), 1.5]),
    logVariance: choose.pick([undefined, false, true]),
  };
}

const varying = (shape: Shape, ...variances: (Shape | number)[]): Row<GaussianSpec>[] =>
  variances.map((variance) => ({ shape, variance }));

const SWEEP: Rows<GaussianSpec> = {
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
const KINDS: Rows<GaussianSpec> = {
  quick: varying([9, 13], [9, 13], [9]),
  default: [
    ...varying([9, 13], [1, 13], [1]),
    ...varying([70, 300], [70, 300], [70], [1, 300]),
    ...varying([4, 3, 5], [4, 1, 5]),
  ],
};

function plantVariances(...values: number[]): (call: TestCall) => void {
  return (call) => {
    const { dtype, data } = arrayAt(call, 2);
    values.forEach((value, i) => {
      data[Math.floor(((i + 1) * data.length) / (values.length + 0.01))] = round(dtype, value);
    });
  };
}

type Pair = [difference: number, variance: number];

/** Gives the variances, and the differences of the elements that they serve, from the pairs in turn. */
function atPairs(settings: Partial<GaussianSpec>, single: Pair[], double = single): Topic<GaussianSpec> {
  return {
    dtypes: ['bfloat16', 'float32', 'float64'],
    with: { reduction: 'none', ...settings },
    edit(call, { shape, dtype, variance = shape }) {
      const pairs = dtype === 'float64' ? double : single;
      const varianceShape = typeof variance === 'number' ? [] : variance;
      const varianceAt = varianceIndices(shape, varianceShape);
      const variances = generate(varianceShape, dtype, (j) => pairs[j % pairs.length]![1]);
      call.operands = [
        generate(shape, dtype, (i) => (i % 2 === 0 ? 1 : -1) * pairs[varianceAt[i]! % pairs.length]![0]),
        zeros(shape, dtype),
        typeof variance === 'number' ? variances.data[0]! : variances,
      ];
    },
  };
}

/** Results that are within range, although a square, a reciprocal or an exponential on the way to them is not. */
// prettier-ignore
const RANGES: Record<string, Topic<GaussianSpec>> = {
  'vast variance': atPairs(
    { gradOutput: 1e10 },
    [[1e19, 9e37], [1.5e19, 3e38], [1e10, 1e38]],
    [[1e154, 9e307], [1.2e154, 1.7e308], [1e100, 1e308]],
  ),
  'tiny variance': atPairs(
    { eps: 0 },
    [[0, 1e-30], [2e-15, 1e-30], [2e-17, 1e-33]],
    [[0, 1e-310], [2e-155, 1e-310], [0, Number.MIN_VALUE], [2e-150, 1e-300]],
  ),
  'intermediates out of range': atPairs(
    { eps: 0, gradOutput: 1e-6 },
    [[1e25, 1e30], [3e-10, 1e-30], [3e-20, 2e-38]],
    [[1e200, 1e250], [3e-45, 1e-200], [3e-156, 1e-310]],
  ),
  'infinite operands': atPairs({}, [[1, Infinity], [Infinity, 2], [1, 2]]),
  'log variance is not clamped': atPairs({ logVariance: true }, [[1e-5, -25], [0, -30], [1e-15, -70], [1e15, 70]]),
  'infinite log variance': atPairs({ logVariance: true }, [[0, -Infinity], [1, Infinity], [1, 0]]),
  'log variance out of range': atPairs(
    { logVariance: true },
    [[1e-22, -100], [0, -200], [0, -1e4], [1e22, 100]],
    [[1e-160, -740], [0, -1e4], [1e160, 740]],
  ),
};

function cases(): Case[] {
  const table = new CaseTable(REAL_DTYPES, build);
  const row = { shape: [11, 7] };
  const withNumber = { ...KINDS, default: [...KINDS.default!, ...varying([9, 13], 1)] };
  addLossOptionCases(table, row, { shape: [0, 7] });
  for (const [name, topic] of Object.entries(RANGES)) table.add(name, withNumber, topic);
  return table
    .add('sweep', SWEEP, { with: chooseOptions })
    .add(
      'log variance',
      mapRows(thinned(SWEEP, 2), (each) => ({ ...each, logVariance: true })),
      { with: chooseOptions },
    )
    .add('log variance', { default: varying([5, 4], -1.5, 0) }, { with: { logVariance: true } })
    .add('no elements', { default: everyReduction(varying([3, 0], [3], [1], 2)) })
    .add('no elements', { default: varying([3, 0], [3]) }, { with: { logVariance: true } })
    .add('number below eps', { default: varying([5, 4], 0, 1e-9, 1e-5) })
    .add('variance below eps', KINDS, { with: { reduction: 'none' }, edit: plantVariances(1e-7, -0, 0) })
    .add('NaN variance', KINDS, {
      with: (choose) => ({ reduction: 'none', logVariance: choose.pick([undefined, undefined, true]) }),
      edit: plantVariances(NaN),
    })
    .add('NaN input and target', KINDS, {
      with: chooseLossOptions,
      edit: (call) => (arrayAt(call, 0).data[2] = arrayAt(call, 1).data[40] = NaN),
    })
    .add(
      'negative variance',
      { ...KINDS, full: shapes([300007]) },
      { with: chooseLossOptions, edit: plantVariances(-0.001, -Infinity, -2) },
    )
    .add('negative subnormal variance', KINDS, {
      with: chooseLossOptions,
      edit: (call, { dtype }) => plantVariances(-smallestPositive(dtype))(call),
    })
    .add('negative variance, divisor 0', zeroDivisors(row), { edit: plantVariances(-1) })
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

export const gaussianNllLoss = lossOp('gaussianNllLoss', {
  gradients: ['grad', 'gradVariance'],
  dtypes: REAL_DTYPES,
  layout: 'elements',
  reference,
  cases,
  extension: {
    name: 'gaussianNllLoss.isLogVariance',
    isUsedBy: ({ options }) => options.logVariance === true,
  },
  smallest: {
    input: floats([1, 2], [0.5, -1]),
    target: floats([1, 2], [1, 0]),
    variance: floats([1, 2], [2, 0.5]),
  },
  badValue: { operand: 'variance', value: -1 },
  worksInPlace: true,
  randomCall: withChoices(build, chooseOperands, chooseOptions),
  tileCall: (spec, random) =>
    build({ ...spec, target: [1, spec.shape[1]!], variance: [spec.shape[0]!] }, random),
});
