import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';

export const choleskyLogDet: CpuKernel<'choleskyLogDet'> = (launcher, plan, scratch) =>
  launcher.run(kernels.choleskyLogDet, plan, scratch);
