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
  /** Ends a submission early, so that a long op does not outlast the watchdog of a desktop's GPU. */
  submit(): void;
}

export function gpuFor(launcher: Launcher, scratch: Scratch<Memory>): Gpu {
  return {
    tuning: launcher.tuning,
    run: (shader, groups, args) => launcher.run(shader, groups, args),
    scratch,
    submit: () => launcher.flush(),
  };
}

/** The grid of a shader that loops over `items`, `perGroup` at a time. Every workgroup loops about equally often. */
export function loopingGroups(items: number, perGroup: number, maxGroups: number): number {
  const steps = ceilDiv(items, perGroup);
  return steps <= maxGroups ? steps : ceilDiv(steps, ceilDiv(steps, maxGroups));
}

/**
 * Scratch goes back to the pool only when the op returns. For an op of many steps, each call of the result gives a
 * `Gpu` whose scratch is that of the step before.
 */
export function temporaries(gpu: Gpu): () => Gpu {
  const blocks: Memory[] = [];
  return () => {
    let taken = 0;
    function scratch(bytes: number): Memory {
      const earlier = blocks[taken];
      return (blocks[taken++] = earlier && earlier.bytes >= bytes ? earlier : gpu.scratch(bytes));
    }
    return { ...gpu, scratch };
  };
}
