import { arrayAt, type Call } from '../call.js';
import { generate, sizeOf } from '../host-array.js';
import { INTEGER_DTYPES, REAL_DTYPES, lossDtype } from '../precision.js';
import type { Random } from '../random.js';
import { ClassLayout } from '../reference/class-layout.js';
import { shapes, type Case } from './case.js';
import { chooseClassLossOptions, classLossTable, type ClassLossSpec } from './class-loss.js';
import { CLASS_REGIMES, CLASS_SWEEP, plantSpecialRows } from './class-rows.js';
import { chooseLossOptions, everyReduction } from './loss.js';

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
function plantLabelledRows(call: Call, { shape, axis }: ClassLossSpec): void {
  const [input, labels] = [arrayAt(call, 0), arrayAt(call, 1).data];
  const layout = new ClassLayout(shape, axis);
  plantSpecialRows(input, axis);
  labels.fill(layout.classes - 1, 0, 10);
  input.data[layout.index(9, layout.classes - 1)] = -Infinity;
}

/** Gives every masked class a probability of 0, and a row of NaN no probability at all. */
function plantRowsWithProbabilities(call: Call, { shape, axis }: ClassLossSpec): void {
  const [input, target] = [arrayAt(call, 0), arrayAt(call, 1).data];
  const layout = new ClassLayout(shape, axis);
  plantSpecialRows(input, axis);
  input.data.forEach((value, i) => value === -Infinity && (target[i] = 0));
  for (let position = 0; position < 9; position++) target[layout.index(position, layout.classes - 1)] = 0.25;
  layout.writeRow(input.data, 9, () => NaN);
  layout.writeRow(target, 9, () => 0);
  target[layout.index(10, 1)] = NaN;
}

export function crossEntropyCases(): Case[] {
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
      default: [...REAL_DTYPES, ...INTEGER_DTYPES].map((probabilities) => ({ ...row, probabilities })),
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
        call.options.weight!.data[1] = 0;
        for (let position = 0; position < layout.positions; position++) {
          arrayAt(call, 0).data[layout.index(position, 1)] = -Infinity;
        }
      },
    })
    .add(
      'long row of equal terms',
      { default: shapes([1, 262144]) },
      {
        with: { labelSmoothing: 0.5, gradOutput: 1024 },
        edit: (call, { shape, dtype }) =>
          (call.operands[0] = generate(shape, dtype, (i) => (i === 0 ? 0.375 : 0))),
      },
    ).cases;
}
