import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { classLossArguments } from './loss.js';

export const nllLoss: CpuKernel<'nllLoss'> = (launcher, plan, scratch) =>
  launcher.run(kernels.nllLoss, classLossArguments(launcher, plan, plan.input, plan.labels), scratch);
