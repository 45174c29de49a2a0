import type { FactorGradientPlan, Fault, Scratch, SolveGradientsPlan } from '@loglik/core/backend';
import type { Memory } from '../device/engine.js';
import type { Launcher } from '../device/launcher.js';
import { type FactorGradient, kernels } from '../generated/arguments.js';
import { fusesInLanes, matrixBatch } from './matrix.js';

/** Fewer lanes leave room in the cache for larger matrices. */
function mostOrder({ tuning, hasWidestVectors }: Launcher): number {
  return tuning.laneOrder * (hasWidestVectors ? 1 : 1.6);
}

function factorGradient(plan: FactorGradientPlan<Memory>): FactorGradient {
  return { matrices: matrixBatch(plan, plan.factor, plan.n), gradOutput: plan.gradOutput };
}

export function choleskyBackward(
  launcher: Launcher,
  plan: FactorGradientPlan<Memory>,
  scratch: Scratch<Memory>,
): boolean {
  if (!fusesInLanes(mostOrder(launcher), plan, plan.n)) return false;
  launcher.run(kernels.choleskyBackward, factorGradient(plan), scratch);
  return true;
}

export function choleskyInverseBackward(
  launcher: Launcher,
  plan: FactorGradientPlan<Memory>,
  scratch: Scratch<Memory>,
): boolean | Fault {
  if (!fusesInLanes(mostOrder(launcher), plan, plan.n)) return false;
  return launcher.run(kernels.choleskyInverseBackward, factorGradient(plan), scratch) ?? true;
}

export function choleskySolveBackward(
  launcher: Launcher,
  plan: SolveGradientsPlan<Memory>,
  scratch: Scratch<Memory>,
): boolean | Fault {
  const { columns, rhs, gradRhs } = plan;
  if (columns === 0 || !fusesInLanes(mostOrder(launcher), plan, columns)) return false;
  const values = { gradient: factorGradient(plan), columns, rhs, gradRhs };
  return launcher.run(kernels.choleskySolveBackward, values, scratch) ?? true;
}
