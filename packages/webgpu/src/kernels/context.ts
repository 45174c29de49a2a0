import type { Scratch } from '@loglik/core/backend';
import { ceilDiv } from '../arithmetic.js';
import type { Launcher } from '../device/launcher.js';
import type { Grid, Launch } from '../shader/launch.js';
import type { Memory } from '../device/memory.js';
import type { Tuning } from '../tuning.js';

/** What a kernel works with. */
export interface Gpu {
  readonly tuning: Tuning;
  run(shader: string, grid: Grid, ...more: Launch[]): void;
  scratch: Scratch<Memory>;
}

export function gpuFor(launcher: Launcher, scratch: Scratch<Memory>): Gpu {
  return {
    tuning: launcher.tuning,
    run: (shader, ...parts) => launcher.run(shader, parts[0].groups, parts),
    scratch,
  };
}

/** The grid of a shader that loops over `items`, `perGroup` at a time. Every workgroup loops about equally often. */
export function loopingGroups(items: number, perGroup: number, maxGroups: number): number {
  const steps = ceilDiv(items, perGroup);
  return steps <= maxGroups ? steps : ceilDiv(steps, ceilDiv(steps, maxGroups));
}
