import type { LogSoftmaxBackwardPlan, LogSoftmaxPlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { tensor } from './operands.js';
import { mapSoftmax, planRows } from './row-reduction.js';

export function logSoftmax(gpu: Gpu, plan: LogSoftmaxPlan<Memory>): void {
  mapSoftmax(gpu, shaders.logSoftmax, plan);
}

export function logSoftmaxBackward(gpu: Gpu, plan: LogSoftmaxBackwardPlan<Memory>): void {
  const { groups, asQuads, row } = planRows(gpu, plan, 2);
  gpu.run(shaders.logSoftmaxBackward, groups, {
    row,
    gradOutput: tensor(plan.gradOutput, plan.dtype, asQuads),
    output: tensor(plan.output, plan.dtype, asQuads),
    out: tensor(plan.out, plan.dtype, asQuads),
  });
}
