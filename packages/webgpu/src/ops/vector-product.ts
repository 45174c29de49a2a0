import { isComplex, transposed, type Product } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { convert } from './convert.js';
import { float32, tensor } from './operands.js';
import { planSegmentedSum, type Axis } from './segmented-sum.js';
import { sumRows } from './strided-sum.js';

/** Whether it is a plain real product with one row or one column, whose result is all of `out`. */
export function isVectorProduct(plan: Product<Memory>): boolean {
  const { rows, columns, out } = plan;
  return (
    Math.min(rows, columns) === 1 &&
    plan.depth > 0 &&
    !isComplex(plan.dtype) &&
    !plan.accumulate &&
    !plan.half?.scale &&
    plan.leftTriangle === 'full' &&
    plan.rightTriangle === 'full' &&
    out.offset === 0 &&
    out.rowStride === columns &&
    out.batchStride === rows * columns
  );
}

export function vectorProduct(gpu: Gpu, plan: Product<Memory>): void {
  const { batch, depth, half } = plan;
  const [matrix, vector] =
    plan.columns === 1 ? [plan.left, plan.right] : [transposed(plan.right), transposed(plan.left)];
  const lines = plan.rows * plan.columns;
  const outputAxes: Axis[] = [[batch, matrix.batchStride, vector.batchStride, 0]];
  if (lines > 1) outputAxes.push([lines, matrix.rowStride, 0, 0]);
  const { groups, segmentedSum } = planSegmentedSum(gpu, outputAxes, [
    [depth, matrix.columnStride, vector.rowStride, 0],
  ]);
  const { outputs, segments } = segmentedSum;
  const totals = half?.narrows ? gpu.scratch(4 * outputs) : plan.out.memory;
  const sums = segments > 1 ? gpu.scratch(4 * segments * outputs) : totals;
  const dtype = half?.dtype ?? plan.dtype;
  gpu.run(shaders.vectorProduct, groups, {
    segmentedSum,
    left: tensor(matrix.memory, dtype, false),
    leftOffset: matrix.offset,
    right: tensor(vector.memory, dtype, false),
    rightOffset: vector.offset,
    out: sums,
  });
  if (segments > 1) sumRows(gpu, sums, segments, outputs, totals);
  if (half?.narrows)
    convert(gpu, { size: outputs, from: float32(totals), to: { memory: plan.out.memory, dtype } });
}
