import { BYTES_PER_ELEMENT, type KernelMatrixPlan, type VectorView } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels, type PointPairs } from '../generated/arguments.js';

export const BLOCK_WARPS = 4;

export function tileBlocks({ batch, rows, columns, isLower }: PointPairs): number {
  const down = Math.ceil(rows / 16);
  return Math.ceil((batch * down * (isLower ? down + 1 : Math.ceil(columns / 8))) / BLOCK_WARPS);
}

export function kernelMatrix(gpu: Gpu, plan: KernelMatrixPlan<Pointer>): void {
  const { dtype, batch, rows, columns, features, a, b, kernel, out } = plan;
  const start = ({ memory, offset }: VectorView<Pointer>): Pointer =>
    memory + offset * BYTES_PER_ELEMENT[dtype];
  const sets = { a: start(a), b: start(b), aStride: a.batchStride, bStride: b.batchStride };
  const pairs = { batch, rows, columns, features, kernel, isLower: false, ...sets };
  const args = { pairs, noise: null, isNoisePerPoint: false, out };
  gpu.load(kernels.kernelMatrix, dtype).launch(args, tileBlocks(pairs), 32 * BLOCK_WARPS);
}
