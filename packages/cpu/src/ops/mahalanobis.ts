import type { MahalanobisPlan, Scratch } from '@loglik/core/backend';
import type { Memory } from '../device/engine.js';
import type { Launcher } from '../device/launcher.js';
import { kernels } from '../generated/arguments.js';
import { pointSets } from './point-sets.js';

/** The kernel's vectors run across a set's points, so fewer would leave most lanes empty. */
const FEWEST_ROWS = 8;

/** Leaves a factor too large for one worker's cache to core. */
export function mahalanobis(
  launcher: Launcher,
  plan: MahalanobisPlan<Memory>,
  scratch: Scratch<Memory>,
): boolean {
  const { n, rows, upper, sharesFactor, factor, out } = plan;
  if (n > launcher.tuning.fusedColumns || rows < FEWEST_ROWS) return false;
  launcher.run(
    kernels.mahalanobis,
    { points: pointSets(plan), isUpper: upper, sharesFactor, factor, out },
    scratch,
  );
  return true;
}
