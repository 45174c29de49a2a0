import type { ScaledSumPlan } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { type Axis2, kernels } from '../generated/arguments.js';
import { axesOf } from './arithmetic.js';
import { cellBlocks } from './cells.js';

const ONE_ROW: Axis2 = { size: 1, strides: [0, 0] };

export function scaledSum(gpu: Gpu, plan: ScaledSumPlan<Pointer>): void {
  const { dtype, leftScale, rightScale, left, right, out } = plan;
  const axes = plan.axes.map((axis): Axis2 => ({
    size: axis.size,
    strides: [axis.leftStride, axis.rightStride],
  }));
  const columns = axes.pop()!;
  const rows = axes.pop() ?? ONE_ROW;
  const outer = axesOf(axes);
  const args = { outer, rows, columns, leftScale, rightScale, left, right, out };
  gpu.load(kernels.scaledSum, dtype).launch(args, cellBlocks(outer.size, rows.size, columns.size), 256);
}
