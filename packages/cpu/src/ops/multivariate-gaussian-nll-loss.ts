import {
  BYTES_PER_ELEMENT,
  type Fault,
  type MultivariateLayout,
  type MultivariatePlan,
  type PointsLossPlan,
  type ReductionPlan,
  type Scratch,
} from '@loglik/core/backend';
import type { Memory } from '../device/engine.js';
import type { Launcher } from '../device/launcher.js';
import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { reductionArguments } from './loss.js';
import { mahalanobis } from './mahalanobis.js';
import { fusesInLanes } from './matrix.js';

function layoutOf(launcher: Launcher, plan: MultivariateLayout & ReductionPlan<Memory>) {
  const { dtype, groups, n, columns } = plan;
  return {
    dtype,
    groups: launcher.clamp(groups),
    n: launcher.clamp(n),
    columns: launcher.clamp(columns),
    reduction: reductionArguments(plan, groups * columns),
  };
}

export const multivariateLoss: CpuKernel<'multivariateLoss'> = (launcher, plan, scratch) => {
  const { factor, whitened, constant, loss } = plan;
  const values = { layout: layoutOf(launcher, plan), factor, whitened, isSummed: false, constant, loss };
  return launcher.run(kernels.multivariateLoss, values, scratch);
};

export function multivariateLossOfPoints(
  launcher: Launcher,
  plan: PointsLossPlan<Memory>,
  scratch: Scratch<Memory>,
): boolean {
  const { dtype, groups, columns, factor, constant, loss } = plan;
  const out = scratch(groups * columns * BYTES_PER_ELEMENT[dtype]);
  if (!mahalanobis(launcher, { ...plan.distances, out }, scratch)) return false;
  const values = { layout: layoutOf(launcher, plan), factor, whitened: out, isSummed: true, constant, loss };
  launcher.run(kernels.multivariateLoss, values, scratch);
  return true;
}

export const multivariateGradient: CpuKernel<'multivariateGradient'> = (launcher, plan, scratch) => {
  const { factor, solved, out } = plan;
  const values = { layout: layoutOf(launcher, plan), factor, solved, out };
  return launcher.run(kernels.multivariateGradient, values, scratch);
};

export const multivariateCovarianceGradient: CpuKernel<'multivariateCovarianceGradient'> = (
  launcher,
  plan,
  scratch,
) => {
  const { outer, solved, out } = plan;
  const values = { layout: layoutOf(launcher, plan), outer, solved, out };
  return launcher.run(kernels.multivariateCovarianceGradient, values, scratch);
};

export function multivariateLanes(
  launcher: Launcher,
  plan: MultivariatePlan<Memory>,
  scratch: Scratch<Memory>,
): boolean | Fault {
  if (!fusesInLanes(launcher.tuning.laneOrder, plan, 1)) return false;
  const { dtype, batch, n, info, input, target, covariance, jitter, constant, loss, grad, gradCovariance } =
    plan;
  const values = {
    matrices: {
      dtype,
      batch,
      n,
      columns: grad ? n : 0,
      isUpper: false,
      info,
      input: covariance,
      out: gradCovariance ?? covariance,
    },
    reduction: reductionArguments(plan, batch),
    input,
    target,
    jitter,
    constant,
    loss,
    grad,
    terms: loss && (plan.reduction === 'none' ? loss : scratch(batch * BYTES_PER_ELEMENT[dtype])),
  };
  return launcher.run(kernels.multivariateLanes, values, scratch) ?? true;
}
