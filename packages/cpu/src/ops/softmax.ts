import { kernels, type RowOperands } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { NO_TENSOR, classLayout } from './loss.js';

export const softmax: CpuKernel<'softmax'> = (launcher, plan, scratch) => {
  const { dtype } = plan;
  const operands: RowOperands = {
    first: { memory: plan.input, dtype },
    second: NO_TENSOR,
    out: { memory: plan.out, dtype: plan.widens ? 'float32' : dtype },
  };
  return launcher.run(kernels.softmax, { layout: classLayout(launcher, plan), operands }, scratch);
};
