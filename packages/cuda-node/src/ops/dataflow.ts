// The counters and the grid of a kernel of kernels/matrices/dataflow.cuh.
import type { MatrixDtype } from '@loglik/core';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import type { Dataflow, Kernel } from '../generated/arguments.js';
import type { Tiling } from './tiling.js';

const DRAWN_BYTES = 8;

/** The count of tasks drawn, and then an `int32` for each strip, in whole 8-byte words. */
export function counterBytesFor(strips: number): number {
  return DRAWN_BYTES + 8 * Math.ceil(strips / 2);
}

export function dataflowAt(counters: Pointer): Dataflow {
  return { drawn: counters, progress: counters + DRAWN_BYTES };
}

/** Blocks draw tasks until none is left, so more than the device holds at once would only start and stop. */
export function launchDataflow<Arguments>(
  gpu: Gpu,
  kernel: Kernel<Arguments>,
  dtype: MatrixDtype,
  { size, threads, dataflowBytes }: Tiling,
  tasks: number,
  args: NoInfer<Arguments>,
): void {
  // As `tileBlocks` of kernels/matrices/tile-product.cuh.
  const resident = Math.min(
    (dtype === 'float64' ? 384 : 512) / threads,
    Math.floor(gpu.sharedBytes / dataflowBytes),
  );
  gpu
    .load(kernel, dtype, size)
    .launch(args, Math.min(tasks, resident * gpu.multiprocessors), threads, dataflowBytes);
}
