import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';

export const scaledSum: CpuKernel<'scaledSum'> = (launcher, plan, scratch) =>
  launcher.run(kernels.scaledSum, plan, scratch);
