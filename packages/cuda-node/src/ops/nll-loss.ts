import { BYTES_PER_ELEMENT, type NllLossPlan } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import type { Gpu } from '../gpu.js';
import { classLabels, labelDivisor, lossBlocks, writeLabels, writeReduction } from './loss.js';

const THREADS = 256;
const POSITIONS_PER_PIECE = 4 * THREADS;
const GRAIN = 64;
const BLOCKS_PER_MULTIPROCESSOR = 5;
/** Up to this many bytes a block, a second wave of blocks would only add its latency. */
const MAX_LONE_WAVE_BYTES = 32768;
const STAGE_BYTES = 8192;
const CLASSES_PER_PLANE_TASK = 64;

export function nllLoss(gpu: Gpu, plan: NllLossPlan<Pointer>): void {
  const { dtype, outer, classes, inner } = plan;
  const element = BYTES_PER_ELEMENT[dtype];
  const labels = classLabels(plan, plan.labels);
  const divisor = labelDivisor(gpu, plan, labels);
  const launch = (name: string, span: number, blocks: number, stage = 0): void => {
    writeLabels(writeReduction(gpu, gpu.prepare('nll-loss', name, dtype), plan, divisor), labels)
      .pointer(plan.input)
      .pointer(plan.grad)
      .pointer(plan.totalWeight)
      .int(outer)
      .int(inner)
      .int(span)
      .int(stage);
    gpu.launch(blocks, THREADS, 2 * stage * element);
  };
  const size = labels.count * classes;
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
  const { tuning } = gpu;
  // Pieces start on a line, and are smaller when there is too little to fill the device.
  const most = (Math.floor(POSITIONS_PER_PIECE / inner) - 1) * classes * inner;
  const resident = BLOCKS_PER_MULTIPROCESSOR * gpu.multiprocessors;
  const waves = size * element > resident * MAX_LONE_WAVE_BYTES ? 2 : 1;
  const even = Math.max(size / (waves * resident) + GRAIN, 4096 / element);
  const isSparse = classes * element >= tuning.minSparseNllBytes && plan.input !== plan.grad;
  // Zeros must still be in L2 when the other elements follow.
  const pieceBytes = Math.min(tuning.nllPieceBytes, isSparse ? 32768 : Infinity);
  const span = GRAIN * Math.floor(Math.min(most, even, pieceBytes / element) / GRAIN);
  const stage = isSparse ? 0 : Math.min(span, STAGE_BYTES / element);
  if (plan.loss === null) return launch('nllLossBackwardSlabs', span, size / span, stage);
  launch('nllLossSlabs', span, lossBlocks(gpu, Math.ceil(size / span)), stage);
}
