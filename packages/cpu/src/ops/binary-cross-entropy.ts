import { kernels } from '../generated/arguments.js';
import { coefficient, elementwiseArguments } from './elementwise-loss.js';
import type { CpuKernel } from './kernel.js';

export const binaryCrossEntropy: CpuKernel<'binaryCrossEntropy'> = (launcher, plan, scratch) => {
  const values = { elements: elementwiseArguments(plan), posWeight: coefficient(plan.posWeight) };
  return launcher.run(kernels.binaryCrossEntropy, values, scratch);
};
