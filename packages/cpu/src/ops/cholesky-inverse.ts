import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { matrixBatch } from './matrix.js';

export const choleskyInverse: CpuKernel<'choleskyInverse'> = (launcher, plan, scratch) =>
  launcher.run(kernels.choleskyInverse, matrixBatch(plan, plan.factor, plan.n), scratch);
