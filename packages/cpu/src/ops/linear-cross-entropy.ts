import { kernels } from '../generated/arguments.js';
import { NO_ADJUSTMENTS } from './cross-entropy.js';
import type { CpuKernel } from './kernel.js';
import { classLossArguments } from './loss.js';

export const linearCrossEntropy: CpuKernel<'linearCrossEntropy'> = (launcher, plan, scratch) => {
  const { dtype, rows, input, labels } = plan;
  const values = {
    classes: classLossArguments(launcher, { ...plan, outer: rows, inner: 1 }, input, labels),
    smoothing: plan.labelSmoothing,
    adjustments: plan.adjustments ?? NO_ADJUSTMENTS,
    features: launcher.clamp(plan.features),
    projection: { memory: plan.projection, dtype },
    bias: { memory: plan.bias, dtype },
    gradProjection: { memory: plan.gradProjection, dtype },
    gradBias: { memory: plan.gradBias, dtype },
    chunkBytes: launcher.tuning.chunkBytes,
  };
  return launcher.run(kernels.linearCrossEntropy, values, scratch);
};
