import type { HostArray } from '../host-array.js';
import { round } from '../precision.js';
import { Random } from '../random.js';
import { ClassLayout } from '../reference/class-layout.js';
import { shapes, type Rows } from './case.js';
import { CLASS_REGIMES, someClass, type ClassSpec } from './class-rows.js';

/** How far a row's top logit lies above its other logits, from likely to certain beyond any dtype's rounding. */
const GAPS = [20, 40, 4, 6, 8, 10, 13, 17, 28, 60];

/** The regimes, and the narrowest and longest rows, which kernels treat apart. */
export const NEAR_CERTAIN_REGIMES: Rows<ClassSpec> = {
  quick: CLASS_REGIMES.quick,
  default: [
    ...CLASS_REGIMES.default!,
    ...shapes([301, 2], [45, 13], [12, 1024], [3, 50257]),
    { shape: [2, 1000, 5], axis: 1 },
  ],
  full: [...CLASS_REGIMES.full!, ...shapes([10, 128256], [3, 300001])],
};

/** Makes one class of each row near-certain, and returns those classes. Its logit is 0 in every third row. */
export function plantNearCertain(input: HostArray, axis: number | undefined): number[] {
  const layout = new ClassLayout(input.shape, axis);
  const { classes, positions } = layout;
  const random = new Random(`${input.shape}`);
  return Array.from({ length: positions }, (_, position) => {
    const top = someClass(classes, random);
    const topLogit = position % 3 === 0 ? 0 : random.uniform(-30, 30);
    const ceiling = topLogit - GAPS[position % GAPS.length]! - Math.log(classes);
    layout.writeRow(input.data, position, (c) =>
      round(input.dtype, c === top ? topLogit : ceiling - random.uniform(0, 3)),
    );
    return top;
  });
}
