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
import { BLOCK_WARPS, countTiles, fillKernelMatrix, pairPoints } from './kernel-matrix.js';
import { reductionArguments } from './loss.js';
import { multivariateGradient, multivariateLoss } from './multivariate-gaussian-nll-loss.js';

const THREADS = 32 * BLOCK_WARPS;
const RESIDENT_WARPS = 16;

export function gaussianProcessLoss(
  gpu: Gpu,
  plan: GaussianProcessLossPlan<Pointer>,
  scratch: Scratch<Pointer>,
): void {
  const { dtype, batch, n, features, points, kernel, noise, isNoisePerPoint } = plan;
  const sets = { memory: points, offset: 0, batchStride: n * features };
  const pairs = pairPoints(
    gpu,
    { dtype, batch, rows: n, columns: n, features, a: sets, b: sets, kernel },
    true,
    scratch,
  );
  gaussianProcessSteps<Pointer>(
    {
      covariance: (out) => fillKernelMatrix(gpu, dtype, pairs, out, noise, isNoisePerPoint),
      contract(inverse, solved, gradients): void {
        const tiles = countTiles(pairs);
        const run = Math.ceil(tiles / (RESIDENT_WARPS * gpu.multiprocessors));
        const blocks = Math.ceil(tiles / run / BLOCK_WARPS);
        const warps = blocks * BLOCK_WARPS;
        const sums = scratch(8 * warps * (kernel.parameters + 1));
        const reduction = reductionArguments(gpu, plan, divisorOf(plan, batch));
        const gradNoise = isNoisePerPoint ? gradients.noise : null;
        const held = Math.min(kernel.parameters, gpu.tuning.maxHeldParameters);
        gpu
          .load(kernels.contractKernel, dtype)
          .launch(
            { pairs, run, reduction, inverse, solved, gradNoise, sums, held },
            blocks,
            THREADS,
            8 * held * THREADS,
          );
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
