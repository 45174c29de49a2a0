import type { StridedAxis } from '../plans/index.js';
import { type Shape, sizeOf } from '../shape.js';

/** An axis that two operands follow, each at its own stride in elements. */
export interface PairedAxis {
  size: number;
  leftStride: number;
  rightStride: number;
}

/** Row-major strides, with 0 for an axis of size 1 so that it broadcasts. */
export function broadcastStrides(shape: Shape): number[] {
  return shape.map((size, axis) => (size === 1 ? 0 : sizeOf(shape, axis + 1)));
}

/** The shape with leading axes of size 1, up to that rank. */
export function padTo(shape: Shape, rank: number): Shape {
  return shape.length === rank ? shape : [...Array<number>(rank - shape.length).fill(1), ...shape];
}

/** Drops axes of size 1, and joins neighbours along which both operands move as along one. One axis always remains. */
export function pairedAxes(sizes: Shape, leftStrides: Shape, rightStrides: Shape): PairedAxis[] {
  const axes: PairedAxis[] = [];
  sizes.forEach((size, i) => {
    if (size === 1) return;
    const [leftStride, rightStride] = [leftStrides[i]!, rightStrides[i]!];
    const outer = axes.at(-1);
    const joins = outer?.leftStride === size * leftStride && outer.rightStride === size * rightStride;
    axes.push({ size: joins ? axes.pop()!.size * size : size, leftStride, rightStride });
  });
  return axes.length > 0 ? axes : [{ size: 1, leftStride: 0, rightStride: 0 }];
}

/** The same for one operand. No axis need remain. */
export function mergeAxes(axes: readonly StridedAxis[]): StridedAxis[] {
  const merged: StridedAxis[] = [];
  for (const { size, stride } of axes) {
    if (size === 1) continue;
    const outerSize = merged.at(-1)?.stride === size * stride ? merged.pop()!.size : 1;
    merged.push({ size: outerSize * size, stride });
  }
  return merged;
}
