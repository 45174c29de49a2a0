import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';

export const stridedSum: CpuKernel<'stridedSum'> = (launcher, plan, scratch) => {
  // Beside an axis of 0, the others can be longer than the kernel can count.
  const isEmpty = plan.summed.some(({ size }) => size === 0);
  return launcher.run(
    kernels.stridedSum,
    isEmpty ? { ...plan, summed: [{ size: 0, stride: 0 }] } : plan,
    scratch,
  );
};
