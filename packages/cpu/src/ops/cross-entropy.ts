import { kernels, type Adjustments } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { NO_TENSOR, classLossArguments } from './loss.js';

export const NO_ADJUSTMENTS: Adjustments = { softcap: 0, temperature: 1, zLoss: 0, gamma: 0 };

export const crossEntropy: CpuKernel<'crossEntropy'> = (launcher, plan, scratch) => {
  const classes = classLossArguments(launcher, plan, plan.input, plan.labels);
  const probabilities = plan.probabilities ?? NO_TENSOR;
  return launcher.run(
    kernels.crossEntropy,
    {
      classes,
      probabilities,
      smoothing: plan.labelSmoothing,
      adjustments: plan.adjustments ?? NO_ADJUSTMENTS,
    },
    scratch,
  );
};
