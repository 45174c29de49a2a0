import { isComplex, type GatherAxis, type GatherPlan } from '@loglik/core/backend';
import { THREADS } from '../shader/launch.js';
import type { Memory } from '../device/memory.js';
import { loopingGroups, type Gpu } from './context.js';
import sumShader from './gather-sum.wgsl';
import copyShader from './gather.wgsl';
import { packAxes, planStridedSum, sizeOf, type Axis } from './strided-sum.js';

function sumInto(
  gpu: Gpu,
  input: Memory,
  kept: Axis[],
  summed: Axis[],
  out: Memory,
  accumulate: boolean,
): void {
  const grid = planStridedSum(gpu, kept, summed);
  const { outputs, segments } = grid;
  const isLast = segments === 1;
  const sums = isLast ? out : gpu.scratch(4 * segments * outputs);
  gpu.run(sumShader, grid, {
    constants: { ACCUMULATES: isLast && accumulate },
    reads: { input },
    writes: { out: sums },
  });
  if (!isLast) sumSlices(gpu, sums, segments, outputs, out, accumulate);
}

/** Adds up the rows of `[slices, size]` floats. */
export function sumSlices(
  gpu: Gpu,
  input: Memory,
  slices: number,
  size: number,
  out: Memory,
  accumulate = false,
): void {
  sumInto(gpu, input, [[size, 1, 0, 0]], [[slices, size, 0, 0]], out, accumulate);
}

export function gather(gpu: Gpu, { dtype, axes, summed, input, out }: GatherPlan<Memory>): void {
  // Shaders see words, so the two parts of a complex number are one more axis.
  const parts = isComplex(dtype) ? 2 : 1;
  const inWords = ({ size, stride }: GatherAxis): Axis => [size, stride * parts, 0, 0];
  const kept = axes.map(inWords);
  if (parts > 1) kept.push([parts, 1, 0, 0]);

  if (summed.length > 0) return sumInto(gpu, input, kept, summed.map(inWords), out, false);
  const size = sizeOf(kept);
  gpu.run(copyShader, {
    groups: loopingGroups(size, 4 * THREADS, gpu.tuning.maxGroups),
    constants: { AXES: kept.length || 1 },
    reads: { input },
    writes: { out },
    params: { axes: packAxes(kept), size },
  });
}
