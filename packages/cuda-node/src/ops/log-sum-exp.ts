import type { LogSumExpPlan } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { mapRows, rowKernels } from './row-reduction.js';

const KERNELS = rowKernels('logSumExp');

export function logSumExp(gpu: Gpu, plan: LogSumExpPlan<Pointer>): void {
  mapRows(gpu, KERNELS, plan, plan.input);
}
