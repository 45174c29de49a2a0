import type { Scratch } from '@loglik/core/backend';
import { ceilDiv } from '../arithmetic.js';
import type { Launch, Launcher } from '../device/launcher.js';
import type { Memory } from '../device/memory.js';
import type { Tuning } from '../tuning.js';

/** What a kernel works with. */
export interface Gpu {
  readonly tuning: Tuning;
  run(shader: string, launch: Launch): void;
  scratch: Scratch<Memory>;
}

export function gpuFor(launcher: Launcher, scratch: Scratch<Memory>): Gpu {
  return { tuning: launcher.tuning, run: (shader, launch) => launcher.run(shader, launch), scratch };
}

/** The grid of a shader that loops over `items`, `perGroup` at a time. Every workgroup loops about equally often. */
export function loopingGroups(items: number, perGroup: number, maxGroups: number): number {
  const steps = ceilDiv(items, perGroup);
  return steps <= maxGroups ? steps : ceilDiv(steps, ceilDiv(steps, maxGroups));
}
