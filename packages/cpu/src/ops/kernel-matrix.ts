import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';

export const kernelMatrix: CpuKernel<'kernelMatrix'> = (launcher, plan, scratch) =>
  launcher.run(kernels.kernelMatrix, plan, scratch);
