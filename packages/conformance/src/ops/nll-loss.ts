import { withChoices, type Case, type Rows } from '../cases/case.js';
import {
  chooseClassLossOptions,
  classLossCall,
  classLossTable,
  type ClassLossSpec,
} from '../cases/class-loss.js';
import { CLASS_SWEEP, chooseAxis } from '../cases/class-rows.js';
import { everyReduction } from '../cases/loss.js';
import { floats, integers } from '../host-array.js';
import { REAL_DTYPES } from '../precision.js';
import { ClassLayout } from '../reference/class-layout.js';
import { classLoss } from '../reference/class-loss.js';
import type { Outcome } from '../reference/outcome.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { lossOp } from '../tested-op.js';

function reference(call: TestCall): Outcome {
  const [input, target] = [arrayAt(call, 0), arrayAt(call, 1)];
  return classLoss(call, ({ layout, weights, reducer, terms, grad }, position) => {
    const label = target.data[position]!;
    const weight = weights[label]!;
    if (weight === 0) return;
    const index = layout.index(position, label);
    terms.data[position] = -weight * input.data[index]!;
    terms.scale[position] = Math.abs(terms.data[position]);
    grad.data[index] = -weight * reducer.gradientScale(position);
    grad.scale[index] = Math.abs(grad.data[index]);
  });
}

/** The gradient's rows meet vectors and tiles in another way at each count, so none from 2 to 1,000 is left out. */
function classCounts(): Rows<ClassLossSpec> {
  const counts = Array.from({ length: 999 }, (_, i) => i + 2);
  const rowOf = (classes: number) => ({ shape: [Math.max(9, Math.floor(9000 / classes)) | 1, classes] });
  const isSampled = (classes: number): boolean => classes <= 36 || classes % 37 === 1;
  return {
    quick: [3, 13, 101].map(rowOf),
    default: counts.filter((classes) => isSampled(classes) && classes !== 3 && classes !== 13).map(rowOf),
    full: counts.filter((classes) => !isSampled(classes) && classes !== 101).map(rowOf),
  };
}

function cases(): Case[] {
  // No row is reduced, so the longest ones add nothing.
  const sweep = { ...CLASS_SWEEP, full: CLASS_SWEEP.full!.filter(({ shape }) => shape[1]! < 5000) };
  return classLossTable()
    .add('sweep', sweep, { with: chooseClassLossOptions })
    .add('class counts', classCounts(), { with: chooseClassLossOptions })
    .add(
      'only the label is read',
      {
        quick: everyReduction([{ shape: [9, 5] }]),
        default: everyReduction([{ shape: [2, 5, 9], axis: 1 }]),
      },
      {
        edit(call, { shape, axis, reduction }) {
          const [input, labels] = [arrayAt(call, 0).data, arrayAt(call, 1).data];
          const layout = new ClassLayout(shape, axis);
          labels.forEach((label, position) =>
            layout.writeRow(input, position, (c) => (c === label ? -position - 1 : NaN)),
          );
          if (reduction !== 'mean') input[layout.index(0, labels[0]!)] = -Infinity;
        },
      },
    ).cases;
}

export const nllLoss = lossOp('nllLoss', {
  extras: ['totalWeight'],
  dtypes: REAL_DTYPES,
  layout: 'classes',
  reference,
  cases,
  smallest: { input: floats([1, 2], [-0.25, -1.5]), target: integers([1], [1]) },
  badValue: { operand: 'target', value: 2 },
  worksInPlace: true,
  randomCall: withChoices(classLossCall, chooseAxis, chooseClassLossOptions),
  tileCall: (spec, random) =>
    classLossCall({ ...spec, labels: 'uint8', weight: 'float32', ignoreIndex: 255 }, random),
});
