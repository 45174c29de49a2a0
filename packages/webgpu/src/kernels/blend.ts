import { isComplex, type BlendPlan } from '@loglik/core/backend';
import { ceilDiv } from '../arithmetic.js';
import { THREADS, type Grid, type Launch } from '../shader/launch.js';
import type { Memory } from '../device/memory.js';
import shader from './blend.wgsl';
import type { Gpu } from './context.js';

type Batch = Pick<BlendPlan<Memory>, 'dtype' | 'batch' | 'n'>;

/** The grid and parameters of square-tiles.wgsl. */
export function planSquareTiles(batch: number, n: number): Grid {
  const across = n <= 128 ? 1 : ceilDiv(n, 32);
  const width = across === 1 ? n : 32;
  const height = Math.floor((4 * THREADS) / width);
  return {
    groups: across * ceilDiv(batch * n, height),
    params: { lines: batch * n, n, across, width, height },
  };
}

function runBlend(gpu: Gpu, { dtype, batch, n }: Batch, launch: Launch): void {
  gpu.run(shader, planSquareTiles(batch, n), { constants: { COMPLEX: isComplex(dtype) } }, launch);
}

export function blend(gpu: Gpu, plan: BlendPlan<Memory>): void {
  const { lower, diagonal, upper, input, info, out } = plan;
  runBlend(gpu, plan, {
    reads: { input, info },
    writes: { out },
    params: {
      lowerOwn: lower[0],
      lowerMirrored: lower[1],
      diagonalOwn: diagonal[0],
      diagonalMirrored: diagonal[1],
      upperOwn: upper[0],
      upperMirrored: upper[1],
    },
  });
}

export function fillIdentity(gpu: Gpu, batch: Batch, out: Memory): void {
  runBlend(gpu, batch, { writes: { out }, params: { diagonalShift: 1 } });
}
