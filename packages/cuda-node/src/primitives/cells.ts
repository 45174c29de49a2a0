import type { Gpu } from '../gpu.js';

/** For a kernel that calls `fillCells` of kernels/matrix/cells.cuh. */
export function launchCells(
  gpu: Gpu,
  batch: number,
  rows: number,
  columns: number,
  mostBlocks = Infinity,
): void {
  const inPatches = rows >= 12 && columns >= 8;
  const threads = inPatches
    ? batch * Math.ceil(rows / 16) * Math.ceil(columns / 8) * 32
    : batch * rows * columns;
  gpu.launch(Math.min(threads / 256, mostBlocks), 256);
}
