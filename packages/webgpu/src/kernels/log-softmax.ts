import type { LogSoftmaxBackwardPlan, LogSoftmaxPlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { inputLayout, resultLayout } from '../shader/layout.js';
import type { Gpu } from './context.js';
import backwardShader from './log-softmax-backward.wgsl';
import forwardShader from './log-softmax.wgsl';
import { planRows } from './row.js';

export function logSoftmax(gpu: Gpu, plan: LogSoftmaxPlan<Memory>): void {
  const { dtype, input, out } = plan;
  const rows = planRows(gpu, plan, 1);
  gpu.run(forwardShader, rows, {
    constants: { input: inputLayout(dtype, rows.asQuads), out: resultLayout(dtype, rows.asQuads) },
    reads: { input },
    writes: { out },
  });
}

export function logSoftmaxBackward(gpu: Gpu, plan: LogSoftmaxBackwardPlan<Memory>): void {
  const { dtype, gradOutput, output, out } = plan;
  const rows = planRows(gpu, plan, 2);
  const layout = inputLayout(dtype, rows.asQuads);
  gpu.run(backwardShader, rows, {
    constants: { gradOutput: layout, output: layout, out: resultLayout(dtype, rows.asQuads) },
    reads: { gradOutput, output },
    writes: { out },
  });
}
