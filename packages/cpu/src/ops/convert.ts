import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';

export const convert: CpuKernel<'convert'> = (launcher, plan, scratch) =>
  launcher.run(kernels.convert, plan, scratch);
