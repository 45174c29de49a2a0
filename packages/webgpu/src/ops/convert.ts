import { BYTES_PER_ELEMENT, type ConvertPlan } from '@loglik/core/backend';
import { THREADS } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import { loopingGroups, type Gpu } from './context.js';

export function convert(gpu: Gpu, { size, from, to }: ConvertPlan<Memory>): void {
  const bytes = size * BYTES_PER_ELEMENT[to.dtype];
  const groups = loopingGroups(bytes, 16 * THREADS, gpu.tuning.maxGroups);
  gpu.run(shaders.convert, groups, { input: from, out: to, copies: from.dtype === to.dtype, size, bytes });
}
