import type { GramPlan, Scratch } from '@loglik/core/backend';
import type { Memory } from '../device/engine.js';
import type { Launcher } from '../device/launcher.js';
import { kernels } from '../generated/arguments.js';
import { NO_VECTORS, pointSets } from './point-sets.js';

/** Leaves a result too large for one worker's cache to core, whose product shares it out. */
export function gram(launcher: Launcher, plan: GramPlan<Memory>, scratch: Scratch<Memory>): boolean {
  if (plan.n > launcher.tuning.fusedColumns) return false;
  const values = { points: pointSets(plan), weight: plan.weight ?? NO_VECTORS, out: plan.out };
  launcher.run(kernels.gram, values, scratch);
  return true;
}
