import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { NO_TENSOR, classLossArguments } from './loss.js';

export const crossEntropy: CpuKernel<'crossEntropy'> = (launcher, plan, scratch) => {
  const classes = classLossArguments(launcher, plan, plan.input, plan.labels);
  const probabilities = plan.probabilities ?? NO_TENSOR;
  return launcher.run(
    kernels.crossEntropy,
    { classes, probabilities, smoothing: plan.labelSmoothing },
    scratch,
  );
};
