// What every loss hands to kernels/losses/loss.cuh, and the grids whose sums it can add up.
import type { LossPlan, ReductionPlan, Typed } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import { faultPointer } from '../device/faults.js';
import type { Gpu } from '../device/gpu.js';
import type { Reduction, Teams } from '../generated/arguments.js';
import { ceilPowerOfTwo, clamp } from './arithmetic.js';

/** The mean's divisor: a number, a tensor, or the labels' total weight, for the kernel to count. */
export type Divisor = number | Typed<Pointer> | 'counted';

const ABSENT: Typed<Pointer> = { memory: 0, dtype: 'float32' };

/** Kernels take anything but a tensor as a null pointer. */
export function tensorOrAbsent(value: Divisor | null): Typed<Pointer> {
  return typeof value === 'object' && value !== null ? value : ABSENT;
}

export function reductionArguments(
  gpu: Gpu,
  plan: ReductionPlan<Pointer> & Partial<Pick<LossPlan<Pointer>, 'loss' | 'fault'>>,
  divisor: Divisor,
): Reduction {
  const { gradOutput } = plan;
  return {
    isReduced: plan.reduction !== 'none',
    isCounted: divisor === 'counted',
    normalizer: tensorOrAbsent(divisor),
    gradOutput: tensorOrAbsent(gradOutput),
    loss: plan.loss ?? null,
    sums: gpu.sums,
    fault: faultPointer(plan.fault ?? null),
    divisorValue: typeof divisor === 'number' ? divisor : 1,
    gradOutputValue: typeof gradOutput === 'number' ? gradOutput : 1,
    emptyMean: plan.emptyMean,
  };
}

/** Few enough to sum, with the same number of pieces for nearly every block. */
export function lossBlocks(gpu: Gpu, pieces: number, most = Infinity, blocksPerPiece = 1): number {
  const rounds = Math.ceil((pieces * blocksPerPiece) / Math.min(most, gpu.tuning.maxLossBlocks));
  return (Math.ceil(pieces / rounds) || 1) * blocksPerPiece;
}

/** How a block of 256 threads shares out `results` sums, each of `terms`. */
export function chooseTeams(results: number, terms: number, termsAreAdjacent: boolean): Teams {
  const most = ceilPowerOfTwo(terms);
  // Teams keep at least a sector's worth of neighbours along memory, and lanes take what the results leave idle.
  const idle = 256 / Math.min(ceilPowerOfTwo(results), 256);
  const wanted = termsAreAdjacent ? Math.max(most > 4 ? 8 : 1, most / 8) : Math.min(most / 16, 8);
  return { lanes: clamp(Math.min(most, Math.max(wanted, idle)), 1, 256), lanesAreAdjacent: termsAreAdjacent };
}
