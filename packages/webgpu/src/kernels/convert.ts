import { BYTES_PER_ELEMENT, type ConvertPlan } from '@loglik/core/backend';
import { THREADS } from '../device/launcher.js';
import type { Memory } from '../device/memory.js';
import { dtypeCode } from '../shader/layout.js';
import { loopingGroups, type Gpu } from './context.js';
import shader from './convert.wgsl';

export function convert(gpu: Gpu, { size, from, to }: ConvertPlan<Memory>): void {
  const bytes = size * BYTES_PER_ELEMENT[to.dtype];
  gpu.run(shader, {
    groups: loopingGroups(bytes, 16 * THREADS, gpu.tuning.maxGroups),
    constants:
      from.dtype === to.dtype ? { COPIES: true } : { FROM: dtypeCode(from.dtype), TO: dtypeCode(to.dtype) },
    reads: { input: from },
    writes: { out: to },
    params: { size, bytes },
  });
}
