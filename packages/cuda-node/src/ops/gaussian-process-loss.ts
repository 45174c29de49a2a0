import {
  divisorOf,
  type GaussianProcessLossPlan,
  gaussianProcessSteps,
  type Scratch,
} from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';
import { choleskyInverse } from './cholesky-inverse.js';
import { choleskySolve } from './cholesky-solve.js';
import { cholesky } from './cholesky.js';
import { BLOCK_WARPS, tileBlocks } from './kernel-matrix.js';
import { reductionArguments } from './loss.js';
import { multivariateGradient, multivariateLoss } from './multivariate-gaussian-nll-loss.js';

export function gaussianProcessLoss(
  gpu: Gpu,
  plan: GaussianProcessLossPlan<Pointer>,
  scratch: Scratch<Pointer>,
): void {
  const { dtype, batch, n, features, points, kernel, noise, isNoisePerPoint } = plan;
  const stride = n * features;
  const pairs = {
    batch,
    rows: n,
    columns: n,
    features,
    a: points,
    b: points,
    aStride: stride,
    bStride: stride,
    kernel,
    isLower: true,
  };
  gaussianProcessSteps<Pointer>(
    {
      covariance: (out) =>
        gpu
          .load(kernels.kernelMatrix, dtype)
          .launch({ pairs, noise, isNoisePerPoint, out }, tileBlocks(pairs), 32 * BLOCK_WARPS),
      contract(inverse, solved, gradients): void {
        const blocks = Math.min(tileBlocks(pairs), 4 * gpu.multiprocessors);
        const warps = blocks * BLOCK_WARPS;
        const sums = scratch(8 * warps * (kernel.parameters + 1));
        const reduction = reductionArguments(gpu, plan, divisorOf(plan, batch));
        const gradNoise = isNoisePerPoint ? gradients.noise : null;
        gpu
          .load(kernels.contractKernel, dtype)
          .launch({ pairs, reduction, inverse, solved, gradNoise, sums }, blocks, 32 * BLOCK_WARPS);
        const args = { kernel, sums, warps, gradKernel: gradients.kernel, gradNoise: gradients.noise };
        gpu
          .load(kernels.parameterGradients, dtype)
          .launch(args, kernel.parameters + (isNoisePerPoint ? 0 : 1), 256);
      },
      cholesky: (step) => cholesky(gpu, step, scratch),
      choleskyInverse: (step) => choleskyInverse(gpu, step, scratch),
      choleskySolve: (step) => choleskySolve(gpu, step, scratch),
      multivariateLoss: (step) => multivariateLoss(gpu, step),
      multivariateGradient: (step) => multivariateGradient(gpu, step),
      scratch,
    },
    plan,
  );
}
