import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { NO_TENSOR } from './loss.js';

export const tokenLabels: CpuKernel<'tokenLabels'> = (launcher, plan, scratch) =>
  launcher.run(
    kernels.tokenLabels,
    { ...plan, labels: plan.labels ?? NO_TENSOR, mask: plan.mask ?? NO_TENSOR },
    scratch,
  );
