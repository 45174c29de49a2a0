import { shapes, thinned, withChoices, type Case, type Topic } from '../cases/case.js';
import {
  chooseClassLossOptions,
  classLossCall,
  classLossTable,
  type ClassLossSpec,
} from '../cases/class-loss.js';
import {
  CLASS_REGIMES,
  CLASS_SWEEP,
  chooseAxis,
  plantEqualLogits,
  plantSpecialRows,
  plantVastLogits,
} from '../cases/class-rows.js';
import { plantBadLabels } from '../cases/labels.js';
import { chooseLossOptions, everyReduction } from '../cases/loss.js';
import { NEAR_CERTAIN_REGIMES, plantNearCertain } from '../cases/near-certain.js';
import {
  TOKEN_REGIMES,
  TOKEN_SWEEP,
  chooseAdjustments,
  chooseLogitScale,
  chooseSequence,
  hasAdjustments,
  plantBadMask,
  sequenceKernel,
} from '../cases/tokens.js';
import { floats, integers, sizeOf, type HostArray } from '../host-array.js';
import { NUMBER_DTYPES, REAL_DTYPES, lossDtype, round } from '../precision.js';
import type { Random } from '../random.js';
import { ClassLayout } from '../reference/class-layout.js';
import { crossEntropyOf } from '../reference/cross-entropy.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { lossOp } from '../tested-op.js';

const chooseSmoothing = (choose: Random): number | undefined => choose.pick([undefined, undefined, 0.1, 0.4]);

function chooseProbabilityOptions(choose: Random, spec: ClassLossSpec): Partial<ClassLossSpec> {
  return {
    ...chooseLossOptions(choose, spec),
    probabilities: choose.pick([spec.dtype, spec.dtype, lossDtype(spec.dtype)]),
    weight: choose.pick([undefined, lossDtype(spec.dtype)]),
    labelSmoothing: chooseSmoothing(choose),
  };
}

/** Labels the special rows with their last class, and masks the label of position 9. */
function plantLabelledRows(call: TestCall, { shape, axis }: ClassLossSpec): void {
  const [input, labels] = [arrayAt(call, 0), arrayAt(call, 1).data];
  const layout = new ClassLayout(shape, axis);
  plantSpecialRows(input, axis);
  labels.fill(layout.classes - 1, 0, 10);
  input.data[layout.index(9, layout.classes - 1)] = -Infinity;
}

function plantVastRows(call: TestCall, { shape, axis }: ClassLossSpec): void {
  plantVastLogits(arrayAt(call, 0), axis);
  arrayAt(call, 1).data.fill(new ClassLayout(shape, axis).classes - 1, 0, 3);
}

/** Gives every masked class a probability of 0, and a row of NaN no probability at all. */
function plantRowsWithProbabilities(call: TestCall, { shape, axis }: ClassLossSpec): void {
  const [input, target] = [arrayAt(call, 0), arrayAt(call, 1).data];
  const layout = new ClassLayout(shape, axis);
  plantSpecialRows(input, axis);
  input.data.forEach((value, i) => value === -Infinity && (target[i] = 0));
  for (let position = 0; position < 9; position++) target[layout.index(position, layout.classes - 1)] = 0.25;
  layout.writeRow(input.data, 9, () => NaN);
  layout.writeRow(target, 9, () => 0);
  target[layout.index(10, 1)] = NaN;
}

/** Aims each position's target at its near-certain class. Probabilities give each other class `doubt`. */
function nearCertain(settings: Partial<ClassLossSpec>, doubt = 0): Topic<ClassLossSpec> {
  return {
    with: (choose, { dtype }) => ({
      reduction: choose.pick(['none', 'none', undefined]),
      weight: choose.pick([undefined, lossDtype(dtype)]),
      delivery: choose.pick([undefined, 'inPlace']),
      ...settings,
    }),
    edit(call, { shape, axis, probabilities }) {
      const target = arrayAt(call, 1);
      const layout = new ClassLayout(shape, axis);
      const share = round(target.dtype, doubt);
      plantNearCertain(arrayAt(call, 0), axis).forEach((top, position) => {
        if (probabilities) layout.writeRow(target.data, position, (c) => (c === top ? 1 : share));
        else target.data[position] = top;
      });
    },
  };
}

/** Labels or probabilities, with any smoothing. */
function chooseAnyOptions(choose: Random, spec: ClassLossSpec): Partial<ClassLossSpec> {
  const options = choose.pick([chooseClassLossOptions, chooseProbabilityOptions])(choose, spec);
  return { ...options, labelSmoothing: choose.pick([0, choose.uniform()]) };
}

function cases(): Case[] {
  const probabilitySweep = {
    quick: CLASS_SWEEP.quick!.filter((_, i) => i % 2 === 1),
    default: CLASS_SWEEP.default!.filter((_, i) => i % 2 === 0),
    full: CLASS_SWEEP.full!.filter(({ shape }, i) => i % 2 === 1 && sizeOf(shape) < 1e6),
  };
  const row = { shape: [7, 6] };
  return classLossTable()
    .add('sweep', CLASS_SWEEP, {
      with: (choose, spec) => ({
        ...chooseClassLossOptions(choose, spec),
        labelSmoothing: chooseSmoothing(choose),
      }),
    })
    .add('probabilities', probabilitySweep, { with: chooseProbabilityOptions })
    .add('probability dtypes', {
      default: NUMBER_DTYPES.map((probabilities) => ({ ...row, probabilities })),
    })
    .add('no positions', { default: everyReduction([{ shape: [0, 4], probabilities: 'float32' as const }]) })
    .add('smoothing', {
      default: [0, 0.1, 1].flatMap((labelSmoothing) => [
        { ...row, labelSmoothing },
        { ...row, labelSmoothing, weight: 'float32' as const },
        { ...row, labelSmoothing, weight: 'float32' as const, probabilities: 'float32' as const },
      ]),
    })
    .add('special rows', CLASS_REGIMES, { with: { reduction: 'none' }, edit: plantLabelledRows })
    .add('special rows', CLASS_REGIMES, {
      with: { reduction: 'none', labelSmoothing: 0.2 },
      edit: plantLabelledRows,
    })
    .add('special rows', CLASS_REGIMES, {
      with: { reduction: 'none', probabilities: 'float32' },
      edit: plantRowsWithProbabilities,
    })
    .add('masked classes weigh 0', CLASS_REGIMES, {
      with: { labelSmoothing: 0.2, weight: 'float32', gradOutput: 64 },
      edit(call, { shape, axis }) {
        const layout = new ClassLayout(shape, axis);
        (call.options.weight as HostArray).data[1] = 0;
        for (let position = 0; position < layout.positions; position++) {
          arrayAt(call, 0).data[layout.index(position, 1)] = -Infinity;
        }
      },
    })
    .add('vast logits', CLASS_REGIMES, { with: { reduction: 'none' }, edit: plantVastRows })
    .add('vast logits', CLASS_REGIMES, {
      with: { reduction: 'none', labelSmoothing: 0.1 },
      edit: plantVastRows,
    })
    .add('near-certain', NEAR_CERTAIN_REGIMES, nearCertain({}))
    .add('near-certain', CLASS_REGIMES, nearCertain({ labelSmoothing: 1e-6 }))
    .add('near-certain', thinned(CLASS_REGIMES, 2), nearCertain({ labelSmoothing: 0.1 }))
    .add('near-certain, one-hot', NEAR_CERTAIN_REGIMES, nearCertain({ probabilities: 'float32' }))
    .add('near-certain, soft', CLASS_REGIMES, nearCertain({ probabilities: 'float32' }, 1e-9))
    .add('sequences', TOKEN_SWEEP, {
      with: (choose, spec) => ({ ...chooseClassLossOptions(choose, spec), ...chooseSequence(choose, spec) }),
    })
    .add('shifted bad label', TOKEN_REGIMES, {
      with: { shift: true },
      edit: (call) => plantBadLabels(call, -1),
    })
    .add('bad mask', TOKEN_REGIMES, {
      with: { attentionMask: 'int32' },
      edit: (call) => plantBadMask(call, 1),
    })
    .add('adjusted', thinned(CLASS_SWEEP, 2), {
      with: (choose, spec) => ({ ...chooseClassLossOptions(choose, spec), ...chooseAdjustments(choose) }),
    })
    .add('adjusted probabilities', CLASS_REGIMES, {
      with: (choose, spec) => ({
        ...chooseProbabilityOptions(choose, spec),
        ...chooseLogitScale(choose),
        zLoss: 0.05,
      }),
    })
    .add('special rows', CLASS_REGIMES, { with: { reduction: 'none', softcap: 30 }, edit: plantLabelledRows })
    .add('special rows', CLASS_REGIMES, {
      with: { reduction: 'none', temperature: 0.7, gamma: 2 },
      edit: plantLabelledRows,
    })
    .add('near-certain', CLASS_REGIMES, nearCertain({ temperature: 2, gamma: 0.5 }))
    .add(
      'long row of equal terms',
      { default: shapes([1, 262144]) },
      { with: { labelSmoothing: 0.5, gradOutput: 1024 }, edit: plantEqualLogits },
    ).cases;
}

export const crossEntropy = lossOp('crossEntropy', {
  extras: ['totalWeight'],
  dtypes: REAL_DTYPES,
  layout: 'classes',
  reference: crossEntropyOf,
  cases,
  kernel: sequenceKernel(),
  extension: { name: 'crossEntropy.adjustments', isUsedBy: hasAdjustments },
  smallest: { input: floats([1, 2], [0.5, -1]), target: integers([1], [1]) },
  badValue: { operand: 'target', value: 2 },
  worksInPlace: true,
  randomCall: withChoices(classLossCall, chooseAxis, chooseAnyOptions),
  tileCall: (spec, random) =>
    classLossCall({ ...spec, labels: 'uint8', labelSmoothing: 0.1, ignoreIndex: 255 }, random),
});
