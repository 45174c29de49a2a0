import type { LogSoftmaxBackwardPlan, LogSoftmaxPlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import type { Gpu } from './context.js';
import backwardShader from './log-softmax-backward.wgsl';
import forwardShader from './log-softmax.wgsl';
import { planRows } from './row.js';

export function logSoftmax(gpu: Gpu, plan: LogSoftmaxPlan<Memory>): void {
  const { dtype, input, out } = plan;
  gpu.run(forwardShader, {
    ...planRows(gpu, plan, { input: dtype }, 'out'),
    reads: { input },
    writes: { out },
  });
}

export function logSoftmaxBackward(gpu: Gpu, plan: LogSoftmaxBackwardPlan<Memory>): void {
  const { dtype, gradOutput, output, out } = plan;
  gpu.run(backwardShader, {
    ...planRows(gpu, plan, { gradOutput: dtype, output: dtype }, 'out'),
    reads: { gradOutput, output },
    writes: { out },
  });
}
