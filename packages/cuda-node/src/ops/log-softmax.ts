import { BYTES_PER_ELEMENT, type LogSoftmaxBackwardPlan, type LogSoftmaxPlan } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import type { Gpu } from '../gpu.js';
import { launchRows, rowKernels, scheduleRows, writeRowLayout } from './rows.js';

const FORWARD = rowKernels('logSoftmax');
const BACKWARD = rowKernels('logSoftmaxBackward');

export function logSoftmax(gpu: Gpu, plan: LogSoftmaxPlan<Pointer>): void {
  const schedule = scheduleRows(gpu, plan, { bytes: BYTES_PER_ELEMENT[plan.dtype], extraBytes: 0 });
  const parameters = gpu.prepare('log-softmax', FORWARD[schedule.kind], plan.dtype);
  writeRowLayout(parameters, plan, schedule).pointer(plan.input).pointer(null).pointer(plan.out);
  launchRows(gpu, schedule);
}

export function logSoftmaxBackward(gpu: Gpu, plan: LogSoftmaxBackwardPlan<Pointer>): void {
  const bytes = BYTES_PER_ELEMENT[plan.dtype];
  const schedule = scheduleRows(gpu, plan, { bytes, extraBytes: bytes });

  writeRowLayout(gpu.prepare('log-softmax', BACKWARD[schedule.kind], plan.dtype), plan, schedule)
    .pointer(plan.gradOutput)
    .pointer(plan.output)
    .pointer(plan.out);
  launchRows(gpu, schedule);
}
