import { BYTES_PER_ELEMENT, isHalf, isInteger, type ConvertPlan } from '@loglik/core/backend';
import { THREADS } from '../shader/launch.js';
import type { Memory } from '../device/memory.js';
import { loopingGroups, type Gpu } from './context.js';
import shader from './convert.wgsl';

export function convert(gpu: Gpu, { size, from, to }: ConvertPlan<Memory>): void {
  const bytes = size * BYTES_PER_ELEMENT[to.dtype];
  gpu.run(shader, {
    groups: loopingGroups(bytes, 16 * THREADS, gpu.tuning.maxGroups),
    constants: {
      COPIES: from.dtype === to.dtype,
      FROM_INTEGER: isInteger(from.dtype),
      TO: to.dtype,
      TO_HALF: isHalf(to.dtype),
    },
    reads: { input: from },
    writes: { out: to },
    params: { size, bytes },
  });
}
