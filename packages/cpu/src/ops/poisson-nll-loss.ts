import { kernels } from '../generated/arguments.js';
import { elementwiseArguments } from './elementwise-loss.js';
import type { CpuKernel } from './kernel.js';

export const poissonNllLoss: CpuKernel<'poissonNllLoss'> = (launcher, plan, scratch) =>
  launcher.run(kernels.poissonNllLoss, { elements: elementwiseArguments(plan), full: plan.full }, scratch);
