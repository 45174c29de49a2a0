import type { Dtype } from '@loglik/core';
import { fromValues, generate, type HostArray } from '../host-array.js';
import { INTEGER_DTYPES, REAL_DTYPES, isInteger, lossDtype } from '../precision.js';
import type { Random } from '../random.js';
import { ClassLayout } from '../reference/class-layout.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { CaseTable, shapes, type Topic } from './case.js';
import { CLASS_REGIMES, logits, someClass, type ClassSpec } from './class-rows.js';
import { BAD_LABELS, plantBadLabels, randomLabels } from './labels.js';
import {
  addLossOptionCases,
  chooseLossOptions,
  everyReduction,
  lossCall,
  spoilGradOutput,
  zeroDivisors,
  type LossSpec,
} from './loss.js';
import { tokenOptions, type TokenSpec } from './tokens.js';

export interface ClassLossSpec extends LossSpec, ClassSpec, TokenSpec {
  /** Default: int32. */
  labels?: Dtype;
  /** In place of labels. */
  probabilities?: Dtype;
  weight?: Dtype;
  ignoreIndex?: number;
  labelSmoothing?: number;
  /** A label to plant. */
  bad?: number;
}

/** Rows that need not add up to 1, with many zeros. In an integer dtype they are one-hot. */
function randomProbabilities(spec: ClassLossSpec, dtype: Dtype, random: Random): HostArray {
  const layout = new ClassLayout(spec.shape, spec.axis);
  const spread = (): number => (random.below(4) === 0 ? 0 : random.uniform() / layout.classes);
  const target = generate(spec.shape, dtype, isInteger(dtype) ? () => 0 : spread);
  for (let position = 0; position < layout.positions; position++) {
    target.data[layout.index(position, someClass(layout.classes, random))] = isInteger(dtype) ? 1 : 0.5;
  }
  return target;
}

export function classLossCall(spec: ClassLossSpec, random: Random): TestCall {
  const { axis, labels = 'int32', probabilities, ignoreIndex, labelSmoothing } = spec;
  const { classes, positionShape } = new ClassLayout(spec.shape, axis);
  const input = logits(spec, random);
  const target = probabilities
    ? randomProbabilities(spec, probabilities, random)
    : randomLabels(positionShape, labels, classes, [ignoreIndex ?? -100], random);
  const weight = spec.weight && random.array([classes], spec.weight, 0.25, 2);
  return lossCall(spec, random, positionShape, [input, target], {
    axis,
    weight,
    ignoreIndex,
    labelSmoothing,
    ...tokenOptions(spec, positionShape, random),
  });
}

export function chooseClassLossOptions(choose: Random, spec: ClassLossSpec): Partial<ClassLossSpec> {
  const { classes } = new ClassLayout(spec.shape, spec.axis);
  return {
    ...chooseLossOptions(choose, spec),
    labels: choose.pick(classes <= 256 ? INTEGER_DTYPES : ['int32', 'int64']),
    weight: choose.pick([undefined, undefined, spec.dtype, lossDtype(spec.dtype)]),
    ignoreIndex: choose.pick([undefined, undefined, 255, -1, classes > 2 ? 1 : undefined]),
  };
}

/** Fills a position's row, and its `gradOutput` if it has its own, with values that a product with 0 would not remove. */
function spoilRow(call: TestCall, position: number): void {
  const input = arrayAt(call, 0);
  new ClassLayout(input.shape, call.options.axis).writeRow(input.data, position, (c) =>
    c % 3 === 1 ? -Infinity : NaN,
  );
  spoilGradOutput(call, position);
}

const SKIPPED_ROWS: Topic<ClassLossSpec> = {
  with: (choose, spec) => ({ ...chooseLossOptions(choose, spec), weight: 'float32' }),
  edit(call) {
    const labels = arrayAt(call, 1).data;
    (call.options.weight as HostArray).data[2] = 0;
    labels.set([0, -100, 2]);
    labels.forEach((label, position) => (label === -100 || label === 2) && spoilRow(call, position));
  },
};

function withWeights(weights: number[], labels: number[]): Topic<ClassLossSpec> {
  return {
    edit(call, { dtype }) {
      call.options.weight = fromValues([weights.length], dtype, weights);
      call.operands[1] = fromValues(arrayAt(call, 1).shape, 'int32', labels);
    },
  };
}

/** The cases that `nllLoss` and `crossEntropy` share. */
export function classLossTable(): CaseTable<ClassLossSpec> {
  const table = new CaseTable(REAL_DTYPES, classLossCall);
  const small = { shape: [12, 3] };
  const emptyMeans = [...everyReduction([small]), { ...small, emptyMean: 'zero' as const }];
  addLossOptionCases(table, { shape: [37, 6] }, { shape: [0, 6] });
  return table
    .add('weights', { default: REAL_DTYPES.map((weight) => ({ shape: [37, 6], weight })) })
    .add('no positions', { default: everyReduction([{ shape: [2, 3, 0], axis: 1 }]) })
    .add('ignoreIndex', {
      default: [
        { shape: [50, 7], labels: 'int64', ignoreIndex: 2 ** 32 + 1 },
        { shape: [50, 7], labels: 'int32', ignoreIndex: 2 ** 32 + 1 },
        { shape: [50, 7], labels: 'int64', ignoreIndex: -(2 ** 53 - 1) },
        { shape: [50, 7], labels: 'uint8', ignoreIndex: 256 },
        { shape: [50, 7], labels: 'uint8', ignoreIndex: 0 },
      ],
    })
    .add(
      'uint8 labels that look negative',
      { default: [{ shape: [2, 256], labels: 'uint8' }] },
      { edit: (call) => arrayAt(call, 1).data.set([156, 255]) },
    )
    .add(
      'many ignored',
      { quick: shapes([20011, 2]), full: shapes([1200007, 2]) },
      { dtypes: ['float32'], with: { labels: 'uint8', ignoreIndex: 255 } },
    )
    .add('skipped rows hold NaN', CLASS_REGIMES, SKIPPED_ROWS)
    .add('all ignored', { default: emptyMeans }, withWeights([1, 2, 3], [-100]))
    .add('kept weights are 0', { default: emptyMeans }, withWeights([0, 1, 1], [0, -100]))
    .add('weights cancel', { default: emptyMeans }, withWeights([-1, 1, 5], [0, 1]))
    .add('negative weights', { default: emptyMeans }, withWeights([-1, -2, 1], [0, 1]))
    .add(
      'long sum of equal terms',
      { default: [{ shape: [300001, 2], reduction: 'sum' }], full: shapes([1100003, 2]) },
      {
        dtypes: ['float32'],
        edit(call, spec) {
          withWeights([0.7, 0.7], [0, 1]).edit!(call, spec);
          call.operands[0] = fromValues(spec.shape, spec.dtype, [-0.3]);
        },
      },
    )
    .add(
      'bad label',
      { ...CLASS_REGIMES, full: shapes([12, 40001], [100003, 3]) },
      {
        with: (choose, spec) => ({
          ...chooseLossOptions(choose, spec),
          labels: choose.pick(['int32', 'int64']),
        }),
        edit: (call, { shape, axis }) => plantBadLabels(call, new ClassLayout(shape, axis).classes),
      },
    )
    .add(
      'bad label',
      { default: BAD_LABELS.map((row) => ({ shape: [41, 7], ...row })) },
      { dtypes: ['float32'], with: chooseLossOptions, edit: (call, { bad }) => plantBadLabels(call, bad!) },
    )
    .add('bad label, divisor 0', zeroDivisors(small), withWeights([1, 1, 1], [0, 1, 3]))
    .add('only bad labels', { default: [{ ...small, emptyMean: 'zero' }] }, withWeights([1, 1, 1], [3]))
    .add(
      'no classes',
      { default: shapes([3, 0]) },
      { edit: (call) => arrayAt(call, 1).data.set([-100, 0, 0]) },
    );
}
