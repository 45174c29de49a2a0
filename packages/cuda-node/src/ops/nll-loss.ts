import { BYTES_PER_ELEMENT, type NllLossPlan } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import { ceilPowerOfTwo, type Gpu } from '../gpu.js';
import { classLabels, labelDivisor, lossBlocks, writeLabels, writeReduction } from './loss.js';

const THREADS = 256;
const CLASSES_PER_PLANE_TASK = 64;

export function nllLoss(gpu: Gpu, plan: NllLossPlan<Pointer>): void {
  const { dtype, outer, classes, inner } = plan;
  const labels = classLabels(plan, plan.labels);
  const divisor = labelDivisor(gpu, plan, labels);
  const launch = (name: string, span: number, blocks: number, sharedBytes = 0): void => {
    writeLabels(writeReduction(gpu, gpu.prepare('nll-loss', name, dtype), plan, divisor), labels)
      .pointer(plan.input)
      .pointer(plan.grad)
      .pointer(plan.totalWeight)
      .int(outer)
      .int(inner)
      .int(span);
    gpu.launch(blocks, THREADS, sharedBytes);
  };
  const size = labels.count * classes;
  const element = BYTES_PER_ELEMENT[dtype];
  if (plan.grad === null || size === 0)
    return launch(
      'nllLossGather',
      0,
      lossBlocks(gpu, Math.min(labels.count / THREADS, 4 * gpu.multiprocessors)),
    );
  if (inner >= gpu.tuning.minNllPlane) {
    const packLength = 16 / element;
    const inPacks = inner % packLength === 0;
    const tasks = (labels.count / (inPacks ? packLength : 1)) * Math.ceil(classes / CLASSES_PER_PLANE_TASK);
    return launch(
      inPacks ? 'nllLossPackedPlanes' : 'nllLossPlanes',
      CLASSES_PER_PLANE_TASK,
      lossBlocks(gpu, tasks / THREADS),
    );
  }
  // Smaller pieces when there is too little to fill the device, or when so few classes would give a thread many labels.

  const even = element * ceilPowerOfTwo(Math.min(size / (4 * gpu.multiprocessors), classes * THREADS));
  const bytes = Math.min(Math.max(even, 4096), gpu.tuning.nllPieceBytes);
  // With no loss to sum, a block a piece evens out the multiprocessors best.
  const pieces = (size * element) / bytes;
  const blocks = plan.loss === null ? pieces : lossBlocks(gpu, pieces);
  launch('nllLossSlabs', bytes / element, blocks, bytes);
}
