import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { NO_VECTORS, pointSets } from './point-sets.js';

export const centre: CpuKernel<'centre'> = (launcher, plan, scratch) => {
  const { weight, out, weighted } = plan;
  const values = { points: pointSets(plan), weight: weight ?? NO_VECTORS, out, weighted };
  return launcher.run(kernels.centre, values, scratch);
};
