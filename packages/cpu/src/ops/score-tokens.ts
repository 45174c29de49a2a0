import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';

export const scoreTokens: CpuKernel<'scoreTokens'> = (launcher, plan, scratch) =>
  launcher.run(kernels.scoreTokens, { ...plan, input: { memory: plan.input, dtype: plan.dtype } }, scratch);
