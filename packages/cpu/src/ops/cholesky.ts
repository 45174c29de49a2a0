import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { matrixBatch } from './matrix.js';

export const cholesky: CpuKernel<'cholesky'> = (launcher, plan, scratch) => {
  const matrices = matrixBatch(plan, plan.matrix, plan.n);
  return launcher.run(kernels.cholesky, { matrices, jitter: plan.jitter }, scratch);
};
