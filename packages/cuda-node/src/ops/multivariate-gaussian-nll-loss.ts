import {
  divisorOf,
  type MultivariateCovarianceGradientPlan,
  type MultivariateGradientPlan,
  type MultivariateLayout,
  type MultivariateLossPlan,
  type MultivariatePlan,
  type ReductionPlan,
} from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import { type Gpu, MAX_PARTIAL_SUMS } from '../device/gpu.js';
import { kernels, type Reduction } from '../generated/arguments.js';
import { cellBlocks } from './cells.js';
import { chooseTeams, lossBlocks, reductionArguments } from './loss.js';
import { fusedKernels } from './small-matrices.js';

const FUSED = fusedKernels(kernels.multivariateGaussianNllLoss);

export function multivariateGaussianNllLoss(gpu: Gpu, plan: MultivariatePlan<Pointer>): boolean {
  const { input, target, covariance, grad, gradCovariance, jitter, constant } = plan;
  return FUSED.launch(gpu, plan, { workRows: 2, mostBlocks: MAX_PARTIAL_SUMS }, (batch) => {
    const reduction = reductionArguments(gpu, plan, divisorOf(plan, plan.batch));
    return { batch, reduction, input, target, covariance, grad, gradCovariance, jitter, constant };
  });
}

function overVectors(gpu: Gpu, plan: MultivariateLayout & ReductionPlan<Pointer>): Reduction {
  return reductionArguments(gpu, plan, divisorOf(plan, plan.groups * plan.columns));
}

export function multivariateLoss(gpu: Gpu, plan: MultivariateLossPlan<Pointer>): void {
  const { dtype, groups, n, columns, factor, whitened, constant } = plan;
  const teams = chooseTeams(groups * columns, n, columns === 1);
  const args = { shape: plan, reduction: overVectors(gpu, plan), teams, factor, whitened, constant };
  gpu
    .load(kernels.multivariateLoss, dtype)
    .launch(args, lossBlocks(gpu, (groups * columns * teams.lanes) / 256), 256);
}

export function multivariateGradient(gpu: Gpu, plan: MultivariateGradientPlan<Pointer>): void {
  const { dtype, groups, n, columns, factor, solved, out } = plan;
  const args = { shape: plan, reduction: overVectors(gpu, plan), factor, solved, out };
  gpu.load(kernels.multivariateGradient, dtype).launch(args, cellBlocks(groups, columns, n), 256);
}

export function multivariateCovarianceGradient(
  gpu: Gpu,
  plan: MultivariateCovarianceGradientPlan<Pointer>,
): void {
  const { dtype, groups, n, solved, outer, out } = plan;
  // With a shared covariance, each block may sum the gradient scales for itself.
  const blocks = Math.min(cellBlocks(groups, n, n), outer === null ? Infinity : 8 * gpu.multiprocessors);
  const args = { shape: plan, reduction: overVectors(gpu, plan), solved, outer, out };
  gpu.load(kernels.multivariateCovarianceGradient, dtype).launch(args, blocks, 256);
}
