import type { Scratch } from '@loglik/core/backend';
import { ceilDiv } from '../arithmetic.js';
import type { Shader } from '../device/arguments.js';
import type { Launcher } from '../device/launcher.js';
import type { Memory } from '../device/memory.js';
import type { Tuning } from '../tuning.js';

/** What a kernel works with. */
export interface Gpu {
  readonly tuning: Tuning;
  run<Arguments>(shader: Shader<Arguments>, groups: number, args: NoInfer<Arguments>): void;
  scratch: Scratch<Memory>;
}

export function gpuFor(launcher: Launcher, scratch: Scratch<Memory>): Gpu {
  return {
    tuning: launcher.tuning,
    run: (shader, groups, args) => launcher.run(shader, groups, args),
    scratch,
  };
}

/** The grid of a shader that loops over `items`, `perGroup` at a time. Every workgroup loops about equally often. */
export function loopingGroups(items: number, perGroup: number, maxGroups: number): number {
  const steps = ceilDiv(items, perGroup);
  return steps <= maxGroups ? steps : ceilDiv(steps, ceilDiv(steps, maxGroups));
}
