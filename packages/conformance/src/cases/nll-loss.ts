import { arrayAt } from '../call.js';
import { ClassLayout } from '../reference/class-layout.js';
import type { Case } from './case.js';
import { chooseClassLossOptions, classLossTable } from './class-loss.js';
import { CLASS_SWEEP } from './class-rows.js';
import { everyReduction } from './loss.js';

export function nllLossCases(): Case[] {
  // No row is reduced, so the longest ones add nothing.
  const sweep = { ...CLASS_SWEEP, full: CLASS_SWEEP.full!.filter(({ shape }) => shape[1]! < 5000) };
  return classLossTable()
    .add('sweep', sweep, { with: chooseClassLossOptions })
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
