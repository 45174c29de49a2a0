import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { NO_TENSOR, lossArguments } from './loss.js';

export const focalLoss: CpuKernel<'focalLoss'> = (launcher, plan, scratch) => {
  const { ignoreIndex, backgroundIndex, positiveWeight, negativeWeight, gamma } = plan;
  const values = {
    loss: lossArguments(plan, plan.input, null),
    rows: launcher.clamp(plan.rows),
    columns: launcher.clamp(plan.columns),
    targets: plan.targets ?? NO_TENSOR,
    labels: {
      array: plan.labels ?? NO_TENSOR,
      classes: launcher.clamp(plan.numClasses),
      ignoreIndex,
      backgroundIndex,
    },
    positiveWeight,
    negativeWeight,
    gamma,
    smoothing: plan.labelSmoothing,
  };
  return launcher.run(kernels.focalLoss, values, scratch);
};
