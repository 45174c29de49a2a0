import { BYTES_PER_ELEMENT, type FocalLossPlan } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import { clamp, type Gpu } from '../gpu.js';
import {
  checkClasses,
  fixedDivisor,
  labelDivisor,
  type Labels,
  lossBlocks,
  writeLabels,
  writeReduction,
} from './loss.js';

const THREADS = 256;

/** floor(2^32 · (2^shift - divisor) / divisor) + 1, in two steps that each stay within 53 bits. */
function divisionMultiplier(divisor: number, shift: number): number {
  const scaled = (2 ** shift - divisor) * 65536;
  return Math.floor(scaled / divisor) * 65536 + Math.floor(((scaled % divisor) * 65536) / divisor) + 1;
}

export function focalLoss(gpu: Gpu, plan: FocalLossPlan<Pointer>): void {
  const { dtype, rows, numClasses, ignoreIndex, backgroundIndex, gamma, labelSmoothing, targets } = plan;
  const size = rows * plan.columns;
  const columns = targets || size === 0 ? 1 : plan.columns;
  checkClasses(columns, rows);
  const labels: Labels = {
    values: plan.labels,
    count: rows,
    classes: numClasses,
    ignoreIndex,
    backgroundIndex,
    weights: null,
    unitWeight: numClasses,
  };
  const divisor = targets ? fixedDivisor(plan, size) : labelDivisor(gpu, plan, labels);
  const name = targets
    ? 'focalLossDense'
    : gamma === 2 && labelSmoothing === 0
      ? 'focalLossSquare'
      : 'focalLossGeneral';
  const packs = (size * BYTES_PER_ELEMENT[dtype]) / 16;
  const pieces = packs / (THREADS * (targets ? 1 : dtype === 'float32' ? 4 : 2));
  // A warp looks at its labels once for all of its rounds.
  const rounds = targets ? 1 : clamp(Math.floor(pieces / gpu.tuning.minFocalBlocks), 1, 4);
  const shift = 32 - Math.clz32(columns - 1);
  writeLabels(writeReduction(gpu, gpu.prepare('focal-loss', name, dtype), plan, divisor), labels)
    .typed(targets)
    .pointer(plan.input)
    .pointer(plan.grad)
    .int(size)
    .int(columns)
    .int(divisionMultiplier(columns, shift))
    .int(shift)
    .int(rounds)
    .real(plan.positiveWeight)
    .real(plan.negativeWeight)
    .real(gamma)
    .real(labelSmoothing / 2);
  gpu.launch(lossBlocks(gpu, pieces / rounds, (targets ? 64 : 24) * gpu.multiprocessors), THREADS);
}
