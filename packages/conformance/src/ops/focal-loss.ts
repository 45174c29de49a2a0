import type { Dtype } from '@loglik/core';
import {
  CaseTable,
  around,
  shapes,
  withChoices,
  type Case,
  type Row,
  type Rows,
  type Topic,
} from '../cases/case.js';
import { BAD_LABELS, plantBadLabels, randomLabels } from '../cases/labels.js';
import {
  addLossOptionCases,
  chooseLossOptions,
  everyReduction,
  lossCall,
  spoilGradOutput,
  withCostlyEnd,
  zeroDivisors,
  type LossSpec,
} from '../cases/loss.js';
import { bothSigns, randomShares, saturatedLogits, tailLogits } from '../cases/sigmoid.js';
import { floats, fromValues, generate, integers } from '../host-array.js';
import { INTEGER_DTYPES, NUMBER_DTYPES, REAL_DTYPES, lossDtype } from '../precision.js';
import type { Random } from '../random.js';
import { Reducer } from '../reference/loss.js';
import { INEXACT, estimate, exponentialGrowth, type Outcome } from '../reference/outcome.js';
import { times } from '../reference/scalars.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { lossOp } from '../tested-op.js';

/** Marks among the targets. */
const SKIPPED = -1;
const FAULTY = -2;

/** Each cell's target, and the first bad label. */
function expandLabels(call: TestCall): { targets: Float64Array; fault?: number } {
  const [input, labels] = [arrayAt(call, 0), arrayAt(call, 1)];
  if (labels.shape.length === input.shape.length) return { targets: labels.data };
  const columns = input.shape.at(-1)!;
  const { numClasses = columns, ignoreIndex = -2, backgroundIndex = -1 } = call.options;
  const targets = new Float64Array(input.data.length).fill(SKIPPED);
  let fault: number | undefined;
  labels.data.forEach((label, row) => {
    if (label === ignoreIndex) return;
    const start = row * columns;
    targets.fill(0, start, start + numClasses);
    if (label === backgroundIndex) return;
    if (label >= 0 && label < numClasses) targets[start + label] = 1;
    else {
      fault ??= row;
      targets.fill(FAULTY, start, start + columns);
    }
  });
  return { targets, fault };
}

function reference(call: TestCall): Outcome {
  const input = arrayAt(call, 0);
  const { alpha = 0.25, gamma = 2, labelSmoothing: smoothing = 0 } = call.options;
  const { targets, fault } = expandLabels(call);
  let cells = 0;
  for (let i = 0; i < targets.length; i++) if (targets[i] !== SKIPPED) cells++;
  const reducer = new Reducer(call, cells);
  const terms = estimate(input.shape, lossDtype(input.dtype));
  const grad = estimate(input.shape, input.dtype);

  for (let i = 0; i < targets.length; i++) {
    const x = input.data[i]!;
    const t = targets[i]!;
    if (t === FAULTY) terms.data[i] = grad.data[i] = NaN;
    if (t === FAULTY || t === SKIPPED || reducer.isEmpty) continue;

    // p and q = 1 - p are formed apart, and only positive terms are added, so that the tails stay accurate.
    const tail = Math.exp(-Math.abs(x));
    const p = (x < 0 ? tail : 1) / (1 + tail);
    const q = (x < 0 ? 1 : tail) / (1 + tail);
    const positive = t * (1 - smoothing) + smoothing / 2;
    const negative = (1 - t) * (1 - smoothing) + smoothing / 2;
    const entropy = Math.log1p(tail) + (x < 0 ? times(positive, -x) : times(negative, x));
    const miss = t * q + (1 - t) * p;
    // A large gamma magnifies the rounding of a miss near 1, so its logarithm comes from the complement.
    const logWeight = times(gamma, miss < 0.5 ? Math.log(miss) : Math.log1p(-(t * p + (1 - t) * q)));
    const balance = alpha === null || alpha === -1 ? 1 : t * alpha + (1 - t) * (1 - alpha);
    const weight = times(balance, Math.exp(logWeight));
    // At an infinite logit p · q and the weight vanish faster than the entropy grows.
    const focusing = times(times(p * q, gamma / miss), entropy);

    const growth = exponentialGrowth(x) * (1 + Math.min(gamma / 2, 4 - logWeight));
    const factor = reducer.gradientScale(i) * weight;
    terms.data[i] = times(weight, entropy);
    terms.scale[i] = times(weight, entropy * growth) + INEXACT;
    grad.data[i] = times(factor, focusing * (1 - 2 * t) + negative * p - positive * q);
    grad.scale[i] = times(Math.abs(factor), (focusing + negative * p + positive * q) * growth) + INEXACT;
  }
  if (fault !== undefined) reducer.allowForBadLabel(grad);
  return { results: { loss: reducer.loss(terms, fault !== undefined), grad }, fault };
}

interface FocalSpec extends LossSpec {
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

function build(spec: FocalSpec, random: Random): TestCall {
  const { shape, dtype, labels = 'int32', dense, alpha, gamma, labelSmoothing } = spec;
  const { numClasses, ignoreIndex, backgroundIndex } = spec;
  const input = withCostlyEnd(random.array(shape, dtype, -6, 4), 60);
  const special = [ignoreIndex ?? -2, backgroundIndex ?? -1, backgroundIndex ?? -1];
  const target = dense
    ? randomShares(shape, dense, random)
    : randomLabels(shape.slice(0, -1), labels, numClasses ?? shape.at(-1)!, special, random);
  for (let i = 0; spec.oneIn && i < target.data.length; i++)
    if (random.below(spec.oneIn) > 0) target.data[i] = special[1]!;
  const options = { alpha, gamma, labelSmoothing, numClasses, ignoreIndex, backgroundIndex };
  return lossCall(spec, random, shape, [input, target], options);
}

function chooseFocalOptions(choose: Random, spec: FocalSpec): Partial<FocalSpec> {
  return {
    ...chooseLossOptions(choose, spec),
    alpha: choose.pick([undefined, undefined, 0.6, null, -1]),
    gamma: choose.pick([undefined, undefined, undefined, 0, 0.5, 1, 1.5, 3]),
    labelSmoothing: choose.pick([undefined, undefined, 0.1]),
  };
}

function chooseFocalLabelOptions(choose: Random, spec: FocalSpec): Partial<FocalSpec> {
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

const LABEL_SWEEP: Rows<FocalSpec> = {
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
const MOSTLY_BACKGROUND: Rows<FocalSpec> = {
  quick: [{ shape: [130, 80], oneIn: 20 }],
  default: [
    { shape: [9001, 3], oneIn: 300 },
    { shape: [900, 29], oneIn: 40, labels: 'int64', reduction: 'sum' },
    { shape: [400, 91], oneIn: 12, gamma: 1.5, labelSmoothing: 0.1 },
    { shape: [40, 1203], oneIn: 3 },
  ],
};

const DENSE_SWEEP: Rows<FocalSpec> = {
  quick: shapes([1], [7], [5, 13], [2, 3, 700]),
  default: shapes(...[2, ...around(4, 16, 64, 256, 1024, 4096)].map((size) => [size]), [130001]),
  full: shapes([1200007]),
};

/** Labels with their options, or dense targets with any gamma. */
function chooseAnyOptions(choose: Random, spec: FocalSpec): Partial<FocalSpec> {
  if (choose.below(2) === 0) return chooseFocalLabelOptions(choose, spec);
  return { ...chooseFocalOptions(choose, spec), dense: spec.dtype, gamma: choose.uniform(0, 5) };
}

/** Each gamma with and without smoothing, in both target forms. The first without smoothing is in the quick tier. */
function atGammas(...gammas: number[]): Rows<FocalSpec> {
  const rows = gammas.flatMap((gamma) =>
    [undefined, 0.1].flatMap((labelSmoothing): Row<FocalSpec>[] => [
      { shape: [1], gamma, labelSmoothing },
      { shape: [1], gamma, labelSmoothing, dense: 'float32' },
    ]),
  );
  return { quick: rows.slice(0, 2), default: rows.slice(2) };
}

/** Each logit as a positive and as a negative, and where the targets are dense with a soft one too. */
function atLogits(magnitudesFor: (dtype: Dtype) => number[]): Topic<FocalSpec> {
  return {
    with: { reduction: 'none' },
    edit(call, { dtype, dense }) {
      const values = bothSigns(magnitudesFor(dtype));
      const targets = dense ? [1, 0, 0.25] : [0, -1];
      const rows = values.length * targets.length;
      const targetAt = (i: number): number => targets[Math.floor(i / values.length)]!;
      call.operands = [
        fromValues([rows, 1], dtype, values),
        dense ? generate([rows, 1], dense, targetAt) : generate([rows], 'int32', targetAt),
      ];
    },
  };
}

/** Masks every fifth logit, as on the background's own path, and makes one near the end +Infinity. */
function plantInfiniteLogits(call: TestCall): void {
  const { data } = arrayAt(call, 0);
  for (let i = 0; i < data.length; i += 5) data[i] = -Infinity;
  data[data.length - 9] = Infinity;
}

function cases(): Case[] {
  const table = new CaseTable(REAL_DTYPES, build);
  const row = { shape: [23, 7] };
  const regimes = { quick: [row], default: shapes([300, 80], [5, 1203], [700, 2]) };
  addLossOptionCases(table, row, { shape: [0, 7] });
  const gammas = atGammas(2, 0, 0.5, 1, 3.5);
  const infinite = atLogits(() => [Infinity]);
  return table
    .add('tails', gammas, atLogits(tailLogits))
    .add('saturated', gammas, atLogits(saturatedLogits))
    .add('infinite logits', gammas, infinite)
    .add('infinite logits', { default: [0, 1, null].map((alpha) => ({ shape: [1], alpha })) }, infinite)
    .add('infinite logits', MOSTLY_BACKGROUND, { edit: plantInfiniteLogits })
    .add(
      'vast gamma',
      atGammas(1e39, 1e6, 1e300),
      atLogits(() => [0, 1, 5, 12, 14, 20, 40, 60, 2000, Infinity]),
    )
    .add('labels', LABEL_SWEEP, { with: chooseFocalLabelOptions })
    .add('labels', { default: shapes([3, 4], [6, 5], [2, 2, 7]) }, { with: chooseFocalLabelOptions })
    .add('labels', MOSTLY_BACKGROUND)
    .add('dense', DENSE_SWEEP, {
      with: (choose, spec) => ({
        ...chooseFocalOptions(choose, spec),
        dense: choose.pick([spec.dtype, spec.dtype, lossDtype(spec.dtype), 'uint8']),
      }),
    })
    .add('dense dtypes', { default: NUMBER_DTYPES.map((dense) => ({ ...row, dense })) })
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
          spoilGradOutput(call, i);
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
    .add('bad label, divisor 0', zeroDivisors(row), { edit: (call) => plantBadLabels(call, 7) })
    .add(
      'bad label',
      { default: [...BAD_LABELS, { bad: 7 }, { bad: -100 }].map((bad) => ({ ...row, ...bad })) },
      { dtypes: ['float32'], with: chooseLossOptions, edit: (call, { bad }) => plantBadLabels(call, bad!) },
    ).cases;
}

export const focalLoss = lossOp('focalLoss', {
  dtypes: REAL_DTYPES,
  layout: 'elements',
  reference,
  cases,
  smallest: { input: floats([1, 2], [0.5, -1]), target: integers([1], [1]) },
  badValue: { operand: 'target', value: 2 },
  worksInPlace: true,
  randomCall: withChoices(build, chooseAnyOptions),
  tileCall: (spec, random) => build({ ...spec, labels: 'uint8', backgroundIndex: 255 }, random),
});
