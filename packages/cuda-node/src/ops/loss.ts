import { LoglikError } from '@loglik/core';
import {
  type ClassLossPlan,
  computeDtype,
  type LossPlan,
  type ReductionPlan,
  type Typed,
} from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import { faultPointer } from '../faults.js';
import { ceilPowerOfTwo, clamp, type Gpu } from '../gpu.js';
import type { Parameters } from '../parameters.js';

/** A `Labels` of kernels/common/labels.cuh. */
export interface Labels {
  readonly values: Typed<Pointer> | null;
  readonly count: number;
  readonly classes: number;
  readonly ignoreIndex: number;
  readonly backgroundIndex: number;
  readonly weights: Pointer | null;
  readonly unitWeight: number;
}

/** The mean's divisor: a number, a tensor, or the labels' total weight, for the kernel to count. */
export type Divisor = number | Typed<Pointer> | 'counted';

/** Kernels index the classes of one position in 32 bits, with room for a block's stride. */
const MAX_CLASSES = 2 ** 30;

export function checkClasses(classes: number, positions: number): void {
  if (classes <= MAX_CLASSES || positions === 0) return;
  throw new LoglikError(
    'UNSUPPORTED',
    `the class axis has ${classes} entries; on cuda the limit is ${MAX_CLASSES}`,
  );
}

export function classLabels(plan: ClassLossPlan<Pointer>, values: Typed<Pointer> | null): Labels {
  const { outer, classes, inner, ignoreIndex, weight: weights } = plan;
  checkClasses(classes, outer * inner);
  return {
    values,
    count: outer * inner,
    classes,
    ignoreIndex,
    backgroundIndex: ignoreIndex,
    weights,
    unitWeight: 1,
  };
}

export function writeLabels(parameters: Parameters, labels: Labels): Parameters {
  return parameters
    .typed(labels.values)
    .int(labels.count)
    .int(labels.classes)
    .int(labels.ignoreIndex)
    .int(labels.backgroundIndex)
    .pointer(labels.weights)
    .real(labels.unitWeight);
}

export function fixedDivisor(plan: ReductionPlan<Pointer>, terms: number): Divisor {
  return plan.reduction === 'mean' ? (plan.normalizer ?? terms) : 1;
}

/** Launches the count if a gradient needs it ahead. Call it before preparing the loss's own launch. */
export function labelDivisor(gpu: Gpu, plan: LossPlan<Pointer>, labels: Labels): Divisor {
  if (plan.reduction !== 'mean' || plan.normalizer !== null) return fixedDivisor(plan, 1);
  if (plan.grad === null || labels.count <= gpu.tuning.maxLabelsCountedInBlock) return 'counted';
  writeLabels(gpu.prepare('count-labels', 'countLabels', computeDtype(plan.dtype)), labels).pointer(gpu.sums);
  gpu.launch(lossBlocks(gpu, labels.count / 2048, 4 * gpu.multiprocessors), 256);
  return { memory: gpu.sums, dtype: 'float64' };
}

/** A `Reduction` of kernels/common/loss.cuh. */
export function writeReduction(
  gpu: Gpu,
  parameters: Parameters,
  plan: ReductionPlan<Pointer> & Partial<Pick<LossPlan<Pointer>, 'loss' | 'fault'>>,
  divisor: Divisor,
): Parameters {
  const { gradOutput } = plan;
  return parameters
    .int(plan.reduction !== 'none')
    .int(divisor === 'counted')
    .typed(divisor === 'counted' ? null : divisor)
    .typed(gradOutput)
    .pointer(plan.loss ?? null)
    .pointer(gpu.sums)
    .pointer(faultPointer(plan.fault ?? null))
    .real(typeof divisor === 'number' ? divisor : 1)
    .real(typeof gradOutput === 'number' ? gradOutput : 1)
    .real(plan.emptyMean);
}

/** Few enough to sum, with the same number of pieces for nearly every block. */
export function lossBlocks(gpu: Gpu, pieces: number, most = Infinity, blocksPerPiece = 1): number {
  const rounds = Math.ceil((pieces * blocksPerPiece) / Math.min(most, gpu.tuning.maxLossBlocks));
  return (Math.ceil(pieces / rounds) || 1) * blocksPerPiece;
}

/** Threads for each of `results` sums of `terms`: a `Teams` of kernels/common/sum.cuh. */
export function teamLanes(results: number, terms: number, termsAreAdjacent: boolean): number {
  const most = ceilPowerOfTwo(terms);
  // Teams keep at least a sector's worth of neighbours along memory, and lanes take what the results leave idle.
  const idle = 256 / Math.min(ceilPowerOfTwo(results), 256);
  const wanted = termsAreAdjacent ? Math.max(most > 4 ? 8 : 1, most / 8) : Math.min(most / 16, 8);
  return clamp(Math.min(most, Math.max(wanted, idle)), 1, 256);
}
