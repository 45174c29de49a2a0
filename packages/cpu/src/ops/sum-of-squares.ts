import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';

export const sumOfSquares: CpuKernel<'sumOfSquares'> = (launcher, plan, scratch) =>
  launcher.run(kernels.sumOfSquares, plan, scratch);
