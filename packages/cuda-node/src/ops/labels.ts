import { LoglikError } from '@loglik/core';
import {
  type ClassLayout,
  type ClassLossPlan,
  computeDtype,
  divisorOf,
  type LossPlan,
  type Typed,
} from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels, type Labels } from '../generated/arguments.js';
import { type Divisor, lossBlocks, tensorOrAbsent } from './loss.js';

/** Kernels index the classes of one position in 32 bits, with room for a block's stride. */
const MAX_CLASSES = 2 ** 30;

export function checkClasses(classes: number, positions: number): void {
  if (classes <= MAX_CLASSES || positions === 0) return;
  throw new LoglikError(
    'UNSUPPORTED',
    `the class axis has ${classes} entries; on cuda the limit is ${MAX_CLASSES}`,
  );
}

export function classLabels(
  plan: Pick<ClassLossPlan<Pointer>, keyof ClassLayout | 'ignoreIndex' | 'weight'>,
  values: Typed<Pointer> | null,
): Labels {
  const { outer, classes, inner, ignoreIndex, weight: weights } = plan;
  checkClasses(classes, outer * inner);
  return {
    values: tensorOrAbsent(values),
    count: outer * inner,
    classes,
    ignoreIndex,
    backgroundIndex: ignoreIndex,
    weights,
    unitWeight: 1,
  };
}

/** The divisor that an earlier launch of this op has counted. */
export function countedDivisor(gpu: Gpu): Typed<Pointer> {
  return { memory: gpu.sums, dtype: 'float64' };
}

/** Launches the count, if a gradient needs it ahead. */
export function labelDivisor(
  gpu: Gpu,
  plan: Omit<LossPlan<Pointer>, 'fault'>,
  labels: Labels,
  wantsGrad = plan.grad !== null,
): Divisor {
  const divisor = divisorOf(plan, 'counted' as const);
  if (divisor !== 'counted' || !wantsGrad || labels.count <= gpu.tuning.maxLabelsCountedInBlock)
    return divisor;
  const blocks = lossBlocks(gpu, labels.count / 2048, 4 * gpu.multiprocessors);
  gpu.load(kernels.countLabels, computeDtype(plan.dtype)).launch({ labels, sums: gpu.sums }, blocks, 256);
  return countedDivisor(gpu);
}
