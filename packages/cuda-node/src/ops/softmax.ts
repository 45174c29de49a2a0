import type { SoftmaxPlan } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { mapRows, rowKernels } from './row-reduction.js';

const KERNELS = rowKernels('softmax');

export function softmax(gpu: Gpu, plan: SoftmaxPlan<Pointer>): void {
  mapRows(gpu, KERNELS, plan, plan.input);
}
