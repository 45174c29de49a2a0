import type { LogSoftmaxBackwardPlan, LogSoftmaxPlan } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { mapRows, rowKernels } from './row-reduction.js';

const FORWARD = rowKernels('logSoftmax');
const BACKWARD = rowKernels('logSoftmaxBackward');

export function logSoftmax(gpu: Gpu, plan: LogSoftmaxPlan<Pointer>): void {
  mapRows(gpu, FORWARD, plan, plan.input);
}

export function logSoftmaxBackward(gpu: Gpu, plan: LogSoftmaxBackwardPlan<Pointer>): void {
  mapRows(gpu, BACKWARD, plan, plan.gradOutput, plan.output);
}
