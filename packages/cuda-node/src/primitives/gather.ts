import type { GatherAxis, GatherPlan } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import type { Gpu } from '../gpu.js';

const sizeOf = (axes: readonly GatherAxis[]): number => axes.reduce((product, { size }) => product * size, 1);
const listOf = (axes: readonly GatherAxis[]): number[][] => axes.map(({ size, stride }) => [size, stride]);

export function gather(gpu: Gpu, plan: GatherPlan<Pointer>, accumulates = false): void {
  const size = sizeOf(plan.axes);
  const lanes = sizeOf(plan.summed) >= 32 && size < 64 * gpu.multiprocessors ? 32 : 1;
  gpu
    .prepare('gather', 'gather', plan.dtype)
    .axes(listOf(plan.axes), 1)
    .axes(listOf(plan.summed), 1)
    .pointer(plan.input)
    .pointer(plan.out)
    .int(accumulates)
    .int(lanes);
  gpu.launch((size * lanes) / 256, 256);
}
