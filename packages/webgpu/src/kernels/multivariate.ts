import type {
  MultivariateCovarianceGradientPlan,
  MultivariateGradientPlan,
  MultivariateLayout,
  MultivariateLossPlan,
  MultivariateResidualPlan,
} from '@loglik/core/backend';
import { clamp, powerOfTwoAbove } from '../arithmetic.js';
import { THREADS, type Launch } from '../shader/launch.js';
import type { Memory } from '../device/memory.js';
import { planSquareTiles } from './blend.js';
import { loopingGroups, type Gpu } from './context.js';
import { convert } from './convert.js';
import { sumSlices } from './gather.js';
import { allocatePartials, finishLoss, reducedLoss, scaling, unreducedLoss } from './loss.js';
import covarianceShader from './multivariate-covariance-gradient.wgsl';
import lossShader from './multivariate-loss.wgsl';
import vectorShader from './multivariate-vectors.wgsl';

/** Writes `[vectors, n]` from `[n, vectors]`, or the other way round. One of `groups` and `columns` is 1. */
function moveVectors(gpu: Gpu, { groups, n, columns }: MultivariateLayout, ...more: Launch[]): void {
  const size = groups * n * columns;
  const grid = { groups: loopingGroups(size, THREADS, gpu.tuning.maxGroups), params: { size, n, columns } };
  gpu.run(vectorShader, grid, ...more);
}

export function multivariateResidual(gpu: Gpu, plan: MultivariateResidualPlan<Memory>): void {
  const { input, target, out } = plan;
  moveVectors(gpu, plan, {
    constants: { RESIDUAL: true },
    reads: { input, targets: target },
    writes: { out },
  });
}

export function multivariateGradient(gpu: Gpu, plan: MultivariateGradientPlan<Memory>): void {
  const scale = scaling(plan, plan.groups * plan.columns);
  moveVectors(gpu, plan, scale, { reads: { input: plan.solved }, writes: { out: plan.out } });
}

export function multivariateLoss(gpu: Gpu, plan: MultivariateLossPlan<Memory>): void {
  const { n, columns, factor, whitened, constant } = plan;
  const vectors = plan.groups * columns;
  const abreast = Math.min(powerOfTwoAbove(columns), 32);
  const lanes = clamp(powerOfTwoAbove(n / 4), 1, THREADS / abreast);
  const groups = loopingGroups(vectors, THREADS / lanes, gpu.tuning.maxGroups);
  const loss = reducedLoss(plan);
  const partials = loss && allocatePartials(gpu, groups);
  gpu.run(lossShader, {
    groups,
    constants: { LANES: lanes, STRIDE: columns === 1 ? 1 : THREADS / lanes },
    reads: { factor, whitened },
    writes: { loss: unreducedLoss(plan), partials: partials?.memory ?? null },
    params: { vectors, n, columns, constant },
  });
  finishLoss(gpu, plan, [partials], { count: vectors, loss });
}

export function multivariateCovarianceGradient(
  gpu: Gpu,
  plan: MultivariateCovarianceGradientPlan<Memory>,
): void {
  const { n, columns, outer, solved, out } = plan;
  let { gradOutput } = plan;
  let repeats = columns;
  if (plan.reduction === 'none' && typeof gradOutput !== 'number' && columns > 1) {
    // One covariance takes the sum of its vectors' scales.
    const [each, total] = [gpu.scratch(4 * columns), gpu.scratch(4)];
    convert(gpu, { size: columns, from: gradOutput, to: { memory: each, dtype: 'float32' } });
    sumSlices(gpu, each, columns, 1, total);
    gradOutput = { memory: total, dtype: 'float32' };
    repeats = 1;
  }
  const scale = scaling({ ...plan, gradOutput }, plan.groups * columns);
  gpu.run(covarianceShader, planSquareTiles(plan.groups, n), scale, {
    reads: { outer, solved },
    writes: { out },
    params: { repeats },
  });
}
