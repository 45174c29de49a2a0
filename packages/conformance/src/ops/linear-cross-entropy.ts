import {
  CaseTable,
  around,
  thinned,
  withChoices,
  type Case,
  type Row,
  type Rows,
  type Topic,
} from '../cases/case.js';
import { chooseClassLossOptions, type ClassLossSpec } from '../cases/class-loss.js';
import { BAD_LABELS, plantBadLabels, randomLabels } from '../cases/labels.js';
import {
  addLossOptionCases,
  everyReduction,
  lossCall,
  spoilGradOutput,
  zeroDivisors,
} from '../cases/loss.js';
import { scaleOperand } from '../cases/matrices.js';
import {
  chooseAdjustments,
  chooseSequence,
  hasAdjustments,
  plantBadMask,
  sequenceKernel,
  tokenOptions,
} from '../cases/tokens.js';
import { floats, fromValues, generate, integers, type HostArray } from '../host-array.js';
import { REAL_DTYPES, round } from '../precision.js';
import type { Random } from '../random.js';
import { linearCrossEntropyOf } from '../reference/linear-cross-entropy.js';
import { arrayAt, type TestCall, type Variable } from '../test-call.js';
import { lossOp } from '../tested-op.js';

/** `shape` is that of the logits. */
interface LinearSpec extends ClassLossSpec {
  features?: number;
  bias?: boolean;
  wrt?: readonly Variable[];
}

function build(spec: LinearSpec, random: Random): TestCall {
  const { shape, dtype, features = 5, labels = 'int32', ignoreIndex, labelSmoothing, wrt } = spec;
  const [positions, classes] = [shape.slice(0, -1), shape.at(-1)!];
  const spread = 3 / Math.sqrt(Math.max(1, features));
  const operands = [
    random.array([...positions, features], dtype, -1.5, 1.5),
    random.array([classes, features], dtype, -spread, spread),
    randomLabels(positions, labels, classes, [ignoreIndex ?? -100], random),
  ];
  const bias = spec.bias ? random.array([classes], dtype, -1, 1) : undefined;
  // The last class is likely enough that a kernel that misses it fails, however many there are.
  bias?.data.fill(round(dtype, Math.log(classes)), -1);
  const weight = spec.weight && random.array([classes], spec.weight, 0.25, 2);
  return lossCall(spec, random, positions, operands, {
    bias,
    weight,
    ignoreIndex,
    labelSmoothing,
    wrt,
    ...tokenOptions(spec, positions, random),
  });
}

const VARIABLES = ['input', 'projection', 'bias'] as const;
const EVERY_WRT = Array.from({ length: 8 }, (_, bits) => VARIABLES.filter((__, i) => (bits >> i) & 1));

function chooseOptions(choose: Random, spec: LinearSpec): Partial<LinearSpec> {
  return {
    ...chooseClassLossOptions(choose, spec),
    labelSmoothing: choose.pick([undefined, undefined, 0.1]),
    bias: choose.pick([undefined, true, true]),
  };
}

/** Each is the positions, then features and classes. */
const sizes = (...list: number[][]): Row<LinearSpec>[] =>
  list.map((each) => ({ shape: each.toSpliced(-2, 1), features: each.at(-2)! }));

const SWEEP: Rows<LinearSpec> = {
  quick: sizes(
    [4, 3],
    [1, 1, 1],
    [5, 3, 2],
    [2, 3, 7, 4],
    [301, 20, 10],
    [67, 64, 16],
    [37, 9, 33],
    [70, 24, 136],
    [19, 17, 1031],
    [3, 8, 20001],
  ),
  default: sizes(
    ...[1, 2, 10, 12, 24, 100, ...around(4, 8, 16, 32, 64, 128, 256)].map((classes, i) => [
      classes > 40 ? 21 : 131,
      [16, 7, 40, 33][i % 4]!,
      classes,
    ]),
    ...[1, 2, 768, 1031, ...around(4, 32, 128, 256)].flatMap((features) => [
      [37, features, 10],
      [9, features, 41],
    ]),
    ...around(16, 64, 256).map((rows) => [rows, 12, 40]),
    [20011, 4, 3],
    [2003, 72, 10],
    [1100, 8, 72],
    [264, 72, 264],
    [5, 4100, 3],
    [9, 16, 4100],
    [3, 5, 50257],
    [2, 8, 128256],
  ),
  full: sizes(
    [300001, 4, 2],
    [40003, 64, 10],
    [520, 136, 1032],
    [2100, 16, 520],
    [140, 8, 9000],
    [19, 8, 128256],
    [70, 2056, 72],
  ),
};

/** A size for each kind of kernel, with at least 12 rows. */
const REGIMES: Rows<LinearSpec> = {
  quick: sizes([13, 6, 5], [37, 24, 136]),
  default: sizes([333, 33, 10], [301, 7, 41], [12, 8, 2500]),
  full: sizes([12, 8, 40001], [1100, 72, 264]),
};

const labelsOf = (call: TestCall): Float64Array => arrayAt(call, 2).data;

function fillRow(array: HostArray, row: number, valueAt: (feature: number) => number): void {
  const features = array.shape.at(-1)!;
  for (let i = 0; i < features; i++) array.data[row * features + i] = round(array.dtype, valueAt(i));
}

const choosing =
  (settings: Partial<LinearSpec>) =>
  (choose: Random, spec: LinearSpec): Partial<LinearSpec> => ({
    ...chooseOptions(choose, { ...spec, ...settings }),
    labels: choose.pick(['int32', 'int64']),
    ignoreIndex: undefined,
    ...settings,
  });

/** Rows that are ignored, or whose class weighs 0, hold values that a product with 0 would not remove. */
const SKIPPED_ROWS: Topic<LinearSpec> = {
  with: choosing({ weight: 'float32', labelSmoothing: undefined }),
  edit(call) {
    const labels = labelsOf(call);
    (call.options.weight as HostArray).data[2] = 0;
    labels.fill(-100, -1).set([0, -100, 2]);
    labels.forEach((label, row) => {
      if (label !== -100 && label !== 2) return;
      fillRow(arrayAt(call, 0), row, (i) => (i % 3 === 1 ? -Infinity : NaN));
      spoilGradOutput(call, row);
    });
  },
};

/** Masks the first half of the classes, and one more. No label is masked. */
const MASKED_CLASSES: Topic<LinearSpec> = {
  with: choosing({ bias: true, labelSmoothing: undefined }),
  edit(call) {
    const bias = call.options.bias!.data.fill(-Infinity, -2, -1);
    bias.fill(-Infinity, 0, bias.length >> 1);
    labelsOf(call).forEach(
      (label, row, labels) => bias[label] === -Infinity && (labels[row] = bias.length - 1),
    );
  },
};

/** Each of the first three features makes one class near-certain, and each row has one of them, and that label. */
const NEAR_CERTAIN: Topic<LinearSpec> = {
  with: choosing({ reduction: 'none', labelSmoothing: undefined, bias: undefined }),
  edit(call, { shape }) {
    const [input, projection] = [arrayAt(call, 0), arrayAt(call, 1)];
    const classes = shape.at(-1)!;
    const tops = [0, classes >> 1, classes - 1];
    const features = input.shape.at(-1)!;
    for (let c = 0; c < classes; c++)
      tops.forEach((top, i) => (projection.data[c * features + i] = c === top ? 1 : 0));
    labelsOf(call).forEach((_, row, labels) => {
      const gap = [6, 9, 13, 20, 40][row % 5]! + Math.log(classes);
      labels[row] = tops[row % 3]!;
      fillRow(input, row, (i) => (i === row % 3 ? gap : input.data[row * features + i]! / 4));
    });
  },
};

/** The first feature adds 150 to every logit, where 16 bits keep little or nothing of a fraction. */
const OFFSET_LOGITS: Topic<LinearSpec> = {
  with: choosing({ reduction: 'none' }),
  edit(call, { features }) {
    [10, 15].forEach((value, place) => {
      const { data } = arrayAt(call, place);
      for (let at = 0; at < data.length; at += features!) data[at] = value;
    });
  },
};

/** Equal rows, so that rounding their gradients after the division would err the same way in each. */
function plantEqualRows(call: TestCall): void {
  const { shape, dtype, data } = arrayAt(call, 0);
  call.operands[0] = generate(shape, dtype, (i) => data[i % shape.at(-1)!]!);
  labelsOf(call).fill(0);
}

function withWeights(weights: number[], labels: number[]): Topic<LinearSpec> {
  return {
    with: { bias: true },
    edit(call, { dtype }) {
      call.options.weight = fromValues([weights.length], dtype, weights);
      call.operands[2] = fromValues(arrayAt(call, 2).shape, 'int32', labels);
    },
  };
}

function cases(): Case[] {
  const table = new CaseTable(REAL_DTYPES, build);
  const small = { shape: [12, 3] };
  const means = [...everyReduction([small]), { ...small, emptyMean: 'zero' as const }];
  const bothKinds = REGIMES.quick!.map((row) => ({ ...row, bias: true }));
  addLossOptionCases(table, { shape: [37, 6], bias: true }, { shape: [0, 6], bias: true });
  return table
    .add('sweep', SWEEP, { with: chooseOptions })
    .add(
      'wrt',
      {
        quick: bothKinds.flatMap((row) => VARIABLES.map((name) => ({ ...row, wrt: [name] }))),
        default: bothKinds.flatMap((row) =>
          EVERY_WRT.filter(({ length }) => length !== 1).map((wrt) => ({ ...row, wrt })),
        ),
      },
      { with: chooseOptions },
    )
    .add('in place', REGIMES, { with: choosing({ delivery: 'inPlace' }) })
    .add(
      'reductions',
      { default: everyReduction(sizes([70, 8, 41])) },
      { with: choosing({ gradOutput: 'float32' }) },
    )
    .add(
      'smoothing',
      { default: bothKinds.flatMap((row) => [0.1, 1].map((labelSmoothing) => ({ ...row, labelSmoothing }))) },
      { with: choosing({ weight: 'float32' }) },
    )
    .add('sequences', thinned(SWEEP, 3), {
      with: (choose, spec) => ({ ...chooseOptions(choose, spec), ...chooseSequence(choose, spec) }),
    })
    .add('adjusted', thinned(SWEEP, 2), {
      with: (choose, spec) => ({
        ...chooseOptions(choose, spec),
        labelSmoothing: undefined,
        ignoreIndex: undefined,
        ...chooseAdjustments(choose),
      }),
    })
    .add('bad mask', REGIMES, { with: { attentionMask: 'int32' }, edit: (call) => plantBadMask(call, 2) })
    .add('skipped rows hold NaN', REGIMES, SKIPPED_ROWS)
    .add('masked classes', REGIMES, MASKED_CLASSES)
    .add('near-certain', REGIMES, NEAR_CERTAIN)
    .add('offset logits', REGIMES, OFFSET_LOGITS)
    .add(
      'NaN in a counted row',
      { default: bothKinds },
      {
        with: { reduction: 'none' },
        edit: (call) => (arrayAt(call, 0).data[0] = NaN),
      },
    )
    .add(
      'mean of many rows',
      { quick: sizes([20011, 2, 5]), default: sizes([3001, 8, 72]), full: sizes([300001, 2, 5]) },
      { dtypes: ['float16'], with: { bias: true }, edit: plantEqualRows },
    )
    .add(
      'vast divisor',
      { default: bothKinds },
      {
        dtypes: ['float16'],
        with: { normalizer: 1e7 },
        edit: (call) => [10, -10].forEach((exponent, place) => scaleOperand(call, exponent, place)),
      },
    )
    .add(
      'loss scale beyond float16',
      { default: bothKinds },
      { dtypes: ['float16'], with: { reduction: 'sum', gradOutput: 2 ** 17 }, isOrdinary: false },
    )
    .add('all ignored', { default: means }, withWeights([1, 2, 3], [-100]))
    .add('kept weights are 0', { default: means }, withWeights([0, 1, 1], [0, -100]))
    .add('weights cancel', { default: means }, withWeights([-1, 1, 5], [0, 1]))
    .add(
      'empty',
      {
        quick: sizes([5, 0, 3]),
        default: everyReduction(sizes([37, 0, 136], [0, 8, 136], [2, 0, 4, 3], [0, 0, 0])),
      },
      { with: { bias: true } },
    )
    .add('no classes', { default: sizes([3, 4, 0]) }, { edit: (call) => labelsOf(call).fill(-100) })
    .add(
      'no classes, bad label',
      { default: sizes([3, 4, 0]) },
      { edit: (call) => labelsOf(call).set([-100, 0, 0]) },
    )
    .add('bad label', REGIMES, {
      with: choosing({}),
      edit: (call, { shape }) => plantBadLabels(call, shape.at(-1)!, 2),
    })
    .add(
      'bad label',
      { default: BAD_LABELS.map((row, i) => ({ shape: [41, i % 2 ? 7 : 70], ...row })) },
      { dtypes: ['float32'], edit: (call, { bad }) => plantBadLabels(call, bad!, 2) },
    )
    .add('bad label, divisor 0', zeroDivisors(small), withWeights([1, 1, 1], [0, 1, 3])).cases;
}

export const linearCrossEntropy = lossOp('linearCrossEntropy', {
  gradients: ['grad', 'gradProjection', 'gradBias'],
  extras: ['totalWeight'],
  dtypes: REAL_DTYPES,
  layout: 'features',
  reference: linearCrossEntropyOf,
  cases,
  kernel: sequenceKernel(floats([1, 1], [0])),
  extension: { name: 'linearCrossEntropy.adjustments', isUsedBy: hasAdjustments },
  smallest: {
    input: floats([1, 2], [0.5, -1]),
    projection: floats([2, 2], [1, 0.5, -1, 2]),
    target: integers([1], [1]),
  },
  smallestOptions: { bias: floats([2], [0.25, 0]) },
  badValue: { operand: 'target', value: 2 },
  worksInPlace: true,
  randomCall: withChoices(build, chooseOptions, (choose) => ({
    features: choose.below(40),
    wrt: choose.pick([undefined, ...EVERY_WRT]),
  })),
  tileCall: ({ dtype, shape: [rows, features], classes = 10 }, random) =>
    build({ dtype, shape: [rows!, classes], features, bias: true }, random),
});
