import { kernels, type RowOperands } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { NO_TENSOR, classLayout } from './loss.js';

export const logSoftmax: CpuKernel<'logSoftmax'> = (launcher, plan, scratch) => {
  const { dtype } = plan;
  const operands: RowOperands = {
    first: { memory: plan.input, dtype },
    second: NO_TENSOR,
    out: { memory: plan.out, dtype: plan.widens ? 'float32' : dtype },
  };
  return launcher.run(kernels.logSoftmax, { layout: classLayout(launcher, plan), operands }, scratch);
};

export const logSoftmaxBackward: CpuKernel<'logSoftmaxBackward'> = (launcher, plan, scratch) => {
  const { dtype } = plan;
  const operands: RowOperands = {
    first: { memory: plan.gradOutput, dtype },
    second: { memory: plan.output, dtype },
    out: { memory: plan.out, dtype },
  };
  return launcher.run(kernels.logSoftmaxBackward, { layout: classLayout(launcher, plan), operands }, scratch);
};
