import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { reductionArguments } from './loss.js';

export const gaussianProcessLoss: CpuKernel<'gaussianProcessLoss'> = (launcher, plan, scratch) => {
  const { dtype, batch, n, features, points, kernel, noise, isNoisePerPoint, jitter, constant } = plan;
  const { loss, gradients, info } = plan;
  const [columns, out] = gradients ? [1, gradients.values] : [0, null];
  const values = {
    matrices: { dtype, batch, n, columns, isUpper: true, info, input: plan.values, out },
    reduction: reductionArguments(plan, batch),
    kernel,
    features,
    points,
    noise,
    isNoisePerPoint,
    jitter,
    constant,
    loss,
    gradKernel: gradients?.kernel ?? null,
    gradNoise: gradients?.noise ?? null,
    terms: scratch(batch * (gradients ? kernel.parameters + 2 : 1) * Float64Array.BYTES_PER_ELEMENT),
  };
  return launcher.run(kernels.gaussianProcessLoss, values, scratch);
};
