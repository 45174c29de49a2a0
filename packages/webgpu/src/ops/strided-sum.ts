import { isComplex, type StridedAxis, type StridedSumPlan } from '@loglik/core/backend';
import { THREADS } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import { loopingGroups, type Gpu } from './context.js';
import { packAxes, planSegmentedSum, sizeOf, type Axis } from './segmented-sum.js';

function sumInto(
  gpu: Gpu,
  input: Memory,
  outputAxes: Axis[],
  summedAxes: Axis[],
  out: Memory,
  accumulate: boolean,
): void {
  const { groups, segmentedSum } = planSegmentedSum(gpu, outputAxes, summedAxes);
  const { outputs, segments } = segmentedSum;
  const isLast = segments === 1;
  const sums = isLast ? out : gpu.scratch(4 * segments * outputs);
  gpu.run(shaders.stridedSum, groups, { segmentedSum, accumulates: isLast && accumulate, input, out: sums });
  if (!isLast) sumRows(gpu, sums, segments, outputs, out, accumulate);
}

/** Adds up the rows of `[rows, size]` floats. */
export function sumRows(
  gpu: Gpu,
  input: Memory,
  rows: number,
  size: number,
  out: Memory,
  accumulate = false,
): void {
  sumInto(gpu, input, [[size, 1, 0, 0]], [[rows, size, 0, 0]], out, accumulate);
}

export function stridedSum(gpu: Gpu, plan: StridedSumPlan<Memory>): void {
  const { summed, accumulate, input, out } = plan;
  // Shaders see words, so the two parts of a complex number are one more axis.
  const parts = isComplex(plan.dtype) ? 2 : 1;
  const inWords = ({ size, stride }: StridedAxis): Axis => [size, stride * parts, 0, 0];
  const axes = plan.axes.map(inWords);
  if (parts > 1) axes.push([parts, 1, 0, 0]);

  if (summed.length > 0 || accumulate) return sumInto(gpu, input, axes, summed.map(inWords), out, accumulate);
  const size = sizeOf(axes);
  const groups = loopingGroups(size, 4 * THREADS, gpu.tuning.maxGroups);
  gpu.run(shaders.stridedCopy, groups, { axes: packAxes(axes), axisCount: axes.length, input, out, size });
}
