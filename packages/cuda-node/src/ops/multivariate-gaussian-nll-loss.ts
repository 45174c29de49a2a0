import {
  BYTES_PER_ELEMENT,
  divisorOf,
  type MultivariateCovarianceGradientPlan,
  type MultivariateGradientPlan,
  type MultivariateLayout,
  type MultivariateLossPlan,
  type MultivariatePlan,
  type PointsLossPlan,
  type ReductionPlan,
  type Scratch,
} from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import { type Gpu, MAX_PARTIAL_SUMS } from '../device/gpu.js';
import { kernels, type Reduction } from '../generated/arguments.js';
import { ceilPowerOfTwo, clamp } from './arithmetic.js';
import { cellBlocks } from './cells.js';
import { chooseTeams, lossBlocks, reductionArguments } from './loss.js';
import { mahalanobis } from './point-sets.js';
import { fusedKernels } from './small-matrices.js';

/** From this many vectors a covariance on, a block finds its determinant once for them all. */
const MIN_SHARING_COLUMNS = 64;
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

function sumTerms(gpu: Gpu, plan: MultivariateLossPlan<Pointer>, isSummed: boolean): void {
  const { dtype, groups, n, columns, factor, whitened, constant } = plan;
  const sharing = isSummed || groups === 1 || columns >= MIN_SHARING_COLUMNS ? columns : 0;
  // A logarithm for each term is worth a lane of its own.
  const teams =
    sharing || columns > 1
      ? chooseTeams(sharing || groups * columns, isSummed ? 1 : n, columns === 1)
      : { lanes: clamp(ceilPowerOfTwo(n / 2), 1, 256), lanesAreAdjacent: true };
  const tasks = sharing
    ? groups * Math.ceil((sharing * teams.lanes) / 256)
    : (groups * columns * teams.lanes) / 256;
  const args = {
    shape: plan,
    reduction: overVectors(gpu, plan),
    teams,
    sharing,
    factor,
    whitened,
    isSummed,
    constant,
  };
  gpu.load(kernels.multivariateLoss, dtype).launch(args, lossBlocks(gpu, tasks), 256);
}

export function multivariateLoss(gpu: Gpu, plan: MultivariateLossPlan<Pointer>): void {
  sumTerms(gpu, plan, false);
}

export function multivariateLossOfPoints(
  gpu: Gpu,
  plan: PointsLossPlan<Pointer>,
  scratch: Scratch<Pointer>,
): boolean {
  const out = scratch(plan.groups * plan.columns * BYTES_PER_ELEMENT[plan.dtype]);
  if (!mahalanobis(gpu, { ...plan.distances, out })) return false;
  sumTerms(gpu, { ...plan, whitened: out }, true);
  return true;
}

export function multivariateGradient(gpu: Gpu, plan: MultivariateGradientPlan<Pointer>): void {
  const { dtype, groups, n, columns, factor, solved, out } = plan;
  const args = { shape: plan, reduction: overVectors(gpu, plan), factor, solved, out };
  gpu.load(kernels.multivariateGradient, dtype).launch(args, cellBlocks(groups, columns, n), 256);
}

function sumScales(
  gpu: Gpu,
  plan: MultivariateCovarianceGradientPlan<Pointer>,
  scratch: Scratch<Pointer>,
): Pointer | null {
  const { dtype, groups, columns, gradOutput } = plan;
  if (plan.outer === null || plan.reduction !== 'none' || typeof gradOutput === 'number') return null;
  const teams = chooseTeams(groups, columns, true);
  const out = scratch(8 * groups);
  gpu
    .load(kernels.multivariateScaleSums, dtype)
    .launch({ shape: plan, gradOutput, teams, out }, (groups * teams.lanes) / 256, 256);
  return out;
}

export function multivariateCovarianceGradient(
  gpu: Gpu,
  plan: MultivariateCovarianceGradientPlan<Pointer>,
  scratch: Scratch<Pointer>,
): void {
  const { dtype, groups, n, solved, outer, out } = plan;
  const scaleSums = sumScales(gpu, plan, scratch);
  const args = { shape: plan, reduction: overVectors(gpu, plan), solved, outer, scaleSums, out };
  gpu.load(kernels.multivariateCovarianceGradient, dtype).launch(args, cellBlocks(groups, n, n), 256);
}
