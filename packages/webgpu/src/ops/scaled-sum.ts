import type { ScaledSumPlan } from '@loglik/core/backend';
import { THREADS } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import { loopingGroups, type Gpu } from './context.js';
import { packAxes, sizeOf, type Axis } from './segmented-sum.js';

export function scaledSum(gpu: Gpu, plan: ScaledSumPlan<Memory>): void {
  const { left, right, out, leftScale, rightScale } = plan;
  const axes = plan.axes.map(({ size, leftStride, rightStride }): Axis => [size, leftStride, rightStride, 0]);
  const size = sizeOf(axes);
  gpu.run(shaders.scaledSum, loopingGroups(size, THREADS, gpu.tuning.maxGroups), {
    axes: packAxes(axes),
    axisCount: axes.length,
    left,
    right,
    out,
    size,
    leftScale,
    rightScale,
  });
}
