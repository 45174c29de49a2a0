import type {
  MultivariateCovarianceGradientPlan,
  MultivariateGradientPlan,
  MultivariateLossPlan,
} from '@loglik/core/backend';
import { clamp, powerOfTwoAbove } from '../arithmetic.js';
import { THREADS, WARP } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import { planSquareTiles } from './blend.js';
import { loopingGroups, type Gpu } from './context.js';
import { convert } from './convert.js';
import { allocatePartials, finishLoss, reducedLoss, scaleOf, unreducedLoss } from './loss.js';
import { float32 } from './operands.js';
import { stridedSum } from './strided-sum.js';

export function multivariateLoss(gpu: Gpu, plan: MultivariateLossPlan<Memory>): void {
  const { n, columns, factor, whitened, constant } = plan;
  const vectors = plan.groups * columns;
  const minTeams = Math.min(powerOfTwoAbove(columns), WARP);
  const lanes = clamp(powerOfTwoAbove(n / 4), 1, THREADS / minTeams);
  const groups = loopingGroups(Math.max(vectors, plan.groups), THREADS / lanes, gpu.tuning.maxGroups);
  const loss = reducedLoss(plan);
  const partials = loss && allocatePartials(gpu, groups);
  gpu.run(shaders.multivariateGaussianNllLoss, groups, {
    teams: { lanes, stride: columns === 1 ? 1 : THREADS / lanes },
    factor,
    whitened,
    loss: unreducedLoss(plan),
    partials: partials?.memory ?? null,
    factors: n > 0 ? plan.groups : 0,
    vectors,
    n,
    columns,
    constant,
  });
  finishLoss(gpu, plan, [partials], { count: vectors, loss });
}

export function multivariateGradient(gpu: Gpu, plan: MultivariateGradientPlan<Memory>): void {
  const { n, columns, factor, solved, out } = plan;
  const vectors = plan.groups * columns;
  const size = vectors * n;
  const groups = loopingGroups(size, THREADS, gpu.tuning.maxGroups);
  gpu.run(shaders.multivariateGradient, groups, {
    scale: scaleOf(plan, vectors),
    factor,
    solved,
    out,
    size,
    n,
    columns,
  });
}

export function multivariateCovarianceGradient(
  gpu: Gpu,
  plan: MultivariateCovarianceGradientPlan<Memory>,
): void {
  const { n, columns, outer, solved, out, reduction, normalizer, emptyMean } = plan;
  let { gradOutput } = plan;
  let repeats = columns;
  if (reduction === 'none' && typeof gradOutput !== 'number' && columns > 1) {
    // Each covariance takes the sum of its vectors' scales.
    const size = plan.groups * columns;
    const [each, total] = [gpu.scratch(4 * size), gpu.scratch(4 * plan.groups)];
    convert(gpu, { size, from: gradOutput, to: float32(each) });
    const [axes, summed] = [[{ size: plan.groups, stride: columns }], [{ size: columns, stride: 1 }]];
    stridedSum(gpu, { dtype: 'float32', axes, summed, accumulate: false, input: each, out: total });
    gradOutput = float32(total);
    repeats = 1;
  }
  const scale = scaleOf({ reduction, normalizer, emptyMean, gradOutput }, plan.groups * columns);
  const { groups, squareTiles } = planSquareTiles(plan.groups, n);
  gpu.run(shaders.multivariateCovarianceGradient, groups, {
    squareTiles,
    scale,
    outer,
    solved,
    out,
    repeats,
  });
}
