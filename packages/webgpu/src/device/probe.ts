import { LoglikError } from '@loglik/core';
import { shaders } from '../generated/shaders.js';
import type { Tuning } from '../tuning.js';
import { Monitor } from './check.js';
import { Launcher } from './launcher.js';
import { Allocator } from './memory.js';
import { Reader } from './reader.js';

/**
 * Keeps of `hoped` what a small shader finds to be so. Most devices fill subgroups in the order of
 * `local_invocation_index`, round `pack2x16float` to nearest even and keep NaN through `exp`, but WGSL
 * promises none of that.
 */
export async function confirmTuning(device: GPUDevice, hoped: Tuning): Promise<Tuning> {
  const monitor = new Monitor(device);
  const allocator = new Allocator(device, monitor);
  const launcher = new Launcher(device, monitor, allocator, { ...hoped, packsHalves: false });
  const reader = new Reader(device, monitor, allocator);
  const mismatches = allocator.allocate(64);
  launcher.run(shaders.probe, 1, { mismatches });
  launcher.flush();
  const result = await new Promise<ArrayBuffer | LoglikError>((resolve) =>
    reader.read(mismatches, 12, resolve),
  );
  mismatches.buffer.destroy();
  launcher.dispose();
  await reader.close();
  monitor.throwIfLost();
  // Deno does not say that a destroyed device is lost, but cannot read from it.
  if (result instanceof LoglikError && result.code === 'DEVICE_LOST') throw result;

  const [ofSubgroups, ofHalves, ofNans] = result instanceof LoglikError ? [1, 1, 1] : new Uint32Array(result);
  return {
    ...hoped,
    subgroup: ofSubgroups ? 0 : hoped.subgroup,
    packsHalves: hoped.packsHalves && !ofHalves,
    expKeepsNan: hoped.expKeepsNan && !ofNans,
  };
}
