import {
  BYTES_PER_ELEMENT,
  divisorOf,
  type GaussianProcessLossPlan,
  gaussianProcessSteps,
  type KernelMatrixPlan,
  type Scratch,
  type VectorView,
} from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels, type PointPairs } from '../generated/arguments.js';
import { choleskyInverse } from './cholesky-inverse.js';
import { choleskySolve } from './cholesky-solve.js';
import { cholesky } from './cholesky.js';
import { reductionArguments } from './loss.js';
import { multivariateGradient, multivariateLoss } from './multivariate-gaussian-nll-loss.js';

const BLOCK_WARPS = 4;

function tileBlocks({ batch, rows, columns, isLower }: PointPairs): number {
  const down = Math.ceil(rows / 16);
  return Math.ceil((batch * down * (isLower ? down + 1 : Math.ceil(columns / 8))) / BLOCK_WARPS);
}

export function kernelMatrix(gpu: Gpu, plan: KernelMatrixPlan<Pointer>): void {
  const { dtype, batch, rows, columns, features, a, b, kernel, out } = plan;
  const start = ({ memory, offset }: VectorView<Pointer>): Pointer => memory + offset * BYTES_PER_ELEMENT[dtype];
  const sets = { a: start(a), b: start(b), aStride: a.batchStride, bStride: b.batchStride };
  const pairs = { batch, rows, columns, features, kernel, isLower: false, ...sets };
  const args = { pairs, noise: null, isNoisePerPoint: false, out };
  gpu.load(kernels.kernelMatrix, dtype).launch(args, tileBlocks(pairs), 32 * BLOCK_WARPS);
}

export function gaussianProcessLoss(gpu: Gpu, plan: GaussianProcessLossPlan<Pointer>, scratch: Scratch<Pointer>): void {
  const { dtype, batch, n, features, points, kernel, noise, isNoisePerPoint } = plan;
  const stride = n * features;
  const pairs = { batch, rows: n, columns: n, features, a: points, b: points, aStride: stride, bStride: stride, kernel, isLower: true };
  gaussianProcessSteps<Pointer>(
    {
      covariance: (out) =>
        gpu.load(kernels.kernelMatrix, dtype).launch({ pairs, noise, isNoisePerPoint, out }, tileBlocks(pairs), 32 * BLOCK_WARPS),
      contract(inverse, solved, gradients): void {
        const blocks = Math.min(tileBlocks(pairs), 4 * gpu.multiprocessors);
        const warps = blocks * BLOCK_WARPS;
        const sums = scratch(8 * warps * (kernel.parameters + 1));
        const reduction = reductionArguments(gpu, plan, divisorOf(plan, batch));
        const gradNoise = isNoisePerPoint ? gradients.noise : null;
        gpu.load(kernels.contractKernel, dtype).launch({ pairs, reduction, inverse, solved, gradNoise, sums }, blocks, 32 * BLOCK_WARPS);
        const args = { kernel, sums, warps, gradKernel: gradients.kernel, gradNoise: gradients.noise };
        gpu.load(kernels.parameterGradients, dtype).launch(args, kernel.parameters + (isNoisePerPoint ? 0 : 1), 256);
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
