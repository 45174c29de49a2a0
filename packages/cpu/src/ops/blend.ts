import type { BlendFactors } from '@loglik/core/backend';
import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';

const factors = ([direct, mirrored]: BlendFactors) => ({ direct, mirrored });

export const blend: CpuKernel<'blend'> = (launcher, plan, scratch) => {
  const { dtype, batch, n, info, input, out } = plan;
  const [lower, diagonal, upper] = [factors(plan.lower), factors(plan.diagonal), factors(plan.upper)];
  return launcher.run(kernels.blend, { dtype, batch, n, lower, diagonal, upper, info, input, out }, scratch);
};
