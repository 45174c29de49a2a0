import { isComplex, type BlendPlan } from '@loglik/core/backend';
import { ceilDiv } from '../arithmetic.js';
import { THREADS } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders, type SquareTilesArguments } from '../generated/shaders.js';
import type { Gpu } from './context.js';

export function planSquareTiles(
  batch: number,
  n: number,
): { groups: number; squareTiles: SquareTilesArguments } {
  const across = n <= 128 ? 1 : ceilDiv(n, 32);
  const width = across === 1 ? n : 32;
  const height = Math.floor((4 * THREADS) / width);
  return {
    groups: across * ceilDiv(batch * n, height),
    squareTiles: { lines: batch * n, n, across, width, height },
  };
}

/** `input` may be `null` if every factor is 0. */
export function blend(
  gpu: Gpu,
  plan: Omit<BlendPlan<Memory>, 'input'> & { input: Memory | null; diagonalShift?: number },
): void {
  const { lower, diagonal, upper, input, info, out, diagonalShift = 0 } = plan;
  const { groups, squareTiles } = planSquareTiles(plan.batch, plan.n);
  gpu.run(shaders.blend, groups, {
    squareTiles,
    complex: isComplex(plan.dtype),
    input,
    info,
    out,
    lowerDirect: lower[0],
    lowerMirrored: lower[1],
    diagonalDirect: diagonal[0],
    diagonalMirrored: diagonal[1],
    upperDirect: upper[0],
    upperMirrored: upper[1],
    diagonalShift,
  });
}

export function fillIdentity(
  gpu: Gpu,
  { dtype, batch, n }: Pick<BlendPlan<Memory>, 'dtype' | 'batch' | 'n'>,
  out: Memory,
): void {
  const none = [0, 0] as const;
  blend(gpu, {
    dtype,
    batch,
    n,
    lower: none,
    diagonal: none,
    upper: none,
    diagonalShift: 1,
    input: null,
    info: null,
    out,
  });
}
