import type {
  MultivariateCovarianceGradientPlan,
  MultivariateGradientPlan,
  MultivariateLayout,
  MultivariateLossPlan,
  MultivariateResidualPlan,
  ReductionPlan,
} from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import type { Gpu } from '../gpu.js';
import { fixedDivisor, lossBlocks, teamLanes, writeReduction } from '../ops/loss.js';
import type { Parameters } from '../parameters.js';
import { launchCells } from './cells.js';

function prepare(gpu: Gpu, name: string, { dtype, groups, n, columns }: MultivariateLayout): Parameters {
  return gpu.prepare('multivariate', name, dtype).int(groups).int(n).int(columns);
}

function prepareReduced(
  gpu: Gpu,
  name: string,
  plan: MultivariateLayout & ReductionPlan<Pointer>,
): Parameters {
  return writeReduction(gpu, prepare(gpu, name, plan), plan, fixedDivisor(plan, plan.groups * plan.columns));
}

export function residual(gpu: Gpu, plan: MultivariateResidualPlan<Pointer>): void {
  prepare(gpu, 'multivariateResidual', plan).pointer(plan.input).pointer(plan.target).pointer(plan.out);
  launchCells(gpu, plan.groups, plan.n, plan.columns);
}

export function loss(gpu: Gpu, plan: MultivariateLossPlan<Pointer>): void {
  const vectors = plan.groups * plan.columns;
  const lanesAreAdjacent = plan.columns === 1;
  const lanes = teamLanes(vectors, plan.n, lanesAreAdjacent);
  prepareReduced(gpu, 'multivariateLoss', plan)
    .int(lanes)
    .int(lanesAreAdjacent)
    .pointer(plan.factor)
    .pointer(plan.whitened)
    .real(plan.constant);
  gpu.launch(lossBlocks(gpu, (vectors * lanes) / 256), 256);
}

export function gradient(gpu: Gpu, plan: MultivariateGradientPlan<Pointer>): void {
  prepareReduced(gpu, 'multivariateGradient', plan).pointer(plan.solved).pointer(null).pointer(plan.out);
  launchCells(gpu, plan.groups, plan.columns, plan.n);
}

export function covarianceGradient(gpu: Gpu, plan: MultivariateCovarianceGradientPlan<Pointer>): void {
  prepareReduced(gpu, 'multivariateCovarianceGradient', plan)
    .pointer(plan.solved)
    .pointer(plan.outer)
    .pointer(plan.out);
  // With a shared covariance, each block may sum the gradient scales for itself.
  launchCells(gpu, plan.groups, plan.n, plan.n, plan.outer === null ? Infinity : 8 * gpu.multiprocessors);
}
