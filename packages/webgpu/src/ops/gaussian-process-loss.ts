import { type GaussianProcessLossPlan, gaussianProcessSteps } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import { choleskyInverse } from './cholesky-inverse.js';
import { choleskySolve } from './cholesky-solve.js';
import { cholesky } from './cholesky.js';
import { loopingGroups, type Gpu } from './context.js';
import { tilesOf, treeOf } from './kernel-matrix.js';
import { termScales } from './loss.js';
import { multivariateGradient, multivariateLoss } from './multivariate-gaussian-nll-loss.js';
import { sumRows } from './strided-sum.js';

/** The parameters whose gradients one dispatch sums. */
const WINDOW = 32;

export function gaussianProcessLoss(gpu: Gpu, plan: GaussianProcessLossPlan<Memory>): void {
  const { batch, n, features, kernel, noise, isNoisePerPoint } = plan;
  const points = { memory: plan.points, offset: 0, batchStride: n * features };
  const kernelTree = treeOf({ batch, rows: n, columns: n, features, a: points, b: points, kernel }, true);
  const tiles = tilesOf(kernelTree);
  gaussianProcessSteps<Memory>(
    {
      covariance: (out) =>
        gpu.run(shaders.kernelMatrix, tiles, {
          kernelTree,
          noise,
          noiseStride: Number(isNoisePerPoint),
          out,
        }),
      contract(inverse, solved, gradients): void {
        const groups = loopingGroups(tiles, 1, gpu.tuning.maxGroups);
        const sums = gpu.scratch(4 * groups * kernel.parameters);
        const gradNoise = isNoisePerPoint ? gradients.noise : gpu.scratch(4 * groups);
        const args = {
          kernelTree,
          inverse,
          solved,
          scales: termScales(gpu, plan, batch),
          sums,
          gradNoise,
          isNoisePerPoint,
        };
        for (let firstParameter = 0; firstParameter < kernel.parameters; firstParameter += WINDOW)
          gpu.run(shaders.gaussianProcessLoss, groups, { ...args, firstParameter });
        sumRows(gpu, sums, groups, kernel.parameters, gradients.kernel);
        if (!isNoisePerPoint) sumRows(gpu, gradNoise, groups, 1, gradients.noise);
      },
      cholesky: (step) => cholesky(gpu, step),
      choleskyInverse: (step) => choleskyInverse(gpu, step),
      choleskySolve: (step) => choleskySolve(gpu, step),
      multivariateLoss: (step) => multivariateLoss(gpu, step),
      multivariateGradient: (step) => multivariateGradient(gpu, step),
      scratch: gpu.scratch,
    },
    plan,
  );
}
