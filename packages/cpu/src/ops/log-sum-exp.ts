import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { classLayout } from './loss.js';

export const logSumExp: CpuKernel<'logSumExp'> = (launcher, plan, scratch) => {
  const input = { memory: plan.input, dtype: plan.dtype };
  return launcher.run(
    kernels.logSumExp,
    { layout: classLayout(launcher, plan), input, out: plan.out },
    scratch,
  );
};
