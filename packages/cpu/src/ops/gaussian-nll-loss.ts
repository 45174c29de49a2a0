import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { lossArguments, numberOrTensor } from './loss.js';

export const gaussianNllLoss: CpuKernel<'gaussianNllLoss'> = (launcher, plan, scratch) => {
  const { size, varianceSize, eps, constant } = plan;
  const variance = numberOrTensor(plan.variance);
  const values = {
    loss: lossArguments(plan, plan.input, size),
    size,
    target: { memory: plan.target, dtype: plan.dtype },
    variance,
    varianceSize,
    isLogVariance: plan.isLogVariance ?? false,
    eps,
    constant,
    gradVariance: { memory: plan.gradVariance, dtype: variance.tensor.dtype },
    axes: size > 0 ? plan.axes : [],
  };
  return launcher.run(kernels.gaussianNllLoss, values, scratch);
};
