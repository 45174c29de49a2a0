import { BYTES_PER_ELEMENT, dividesByCount, divisorOf, type NllLossPlan } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels, type Labels, type NllLossArguments } from '../generated/arguments.js';
import { clamp, fastDivisor } from './arithmetic.js';
import { classLabels, countedDivisor, labelDivisor } from './labels.js';
import { type Divisor, lossBlocks, reductionArguments } from './loss.js';

type Plan = NllLossPlan<Pointer>;

const THREADS = 256;
/** A block has this many labels in flight at once. */
const BLOCK_LABELS = 4 * THREADS;
/** Pieces start on a cache line. */
const LINE_BYTES = 128;
/** The slabs kernels count within a slab in 32 bits. */
const MAX_SLAB = 2 ** 30;
const CLASSES_PER_PLANE_TASK = 64;

function argumentsOf(gpu: Gpu, plan: Plan, labels: Labels, divisor: Divisor, span: number): NllLossArguments {
  const { input, grad, totalWeight, inner } = plan;
  const byInner = fastDivisor(clamp(inner, 1, MAX_SLAB));
  const bySlab = fastDivisor(clamp(plan.classes * inner, 1, MAX_SLAB));
  return {
    reduction: reductionArguments(gpu, plan, divisor),
    labels,
    input,
    grad,
    totalWeight,
    inner,
    byInner,
    bySlab,
    span,
  };
}

function forward(gpu: Gpu, plan: Plan, labels: Labels, divisor: Divisor): void {
  const blocks = lossBlocks(gpu, labels.count / BLOCK_LABELS);
  gpu
    .load(kernels.nllLossForward, plan.dtype)
    .launch(argumentsOf(gpu, plan, labels, divisor, 0), blocks, THREADS);
}

function gradientByPlanes(gpu: Gpu, plan: Plan, labels: Labels, divisor: Divisor): void {
  const packLength = 16 / BYTES_PER_ELEMENT[plan.dtype];
  const inPacks = plan.inner % packLength === 0;
  const tasks =
    (labels.count / (inPacks ? packLength : 1)) * Math.ceil(plan.classes / CLASSES_PER_PLANE_TASK);
  const args = argumentsOf(gpu, plan, labels, divisor, CLASSES_PER_PLANE_TASK);
  const kernel = inPacks ? kernels.nllLossPackedPlanes : kernels.nllLossPlanes;
  gpu.load(kernel, plan.dtype).launch(args, lossBlocks(gpu, tasks / THREADS), THREADS);
}

function gradientBySlabs(gpu: Gpu, plan: Plan, labels: Labels, divisor: Divisor): void {
  const { dtype, classes, inner, loss } = plan;
  const element = BYTES_PER_ELEMENT[dtype];
  const bytes = labels.count * classes * element;
  // A piece's labels are all in flight at once, and a small gradient is still spread over the device.
  const most = Math.min(
    gpu.tuning.nllPieceBytes,
    gpu.sharedBytes,
    Math.max(BLOCK_LABELS - inner, THREADS) * classes * element,
    Math.max(bytes / (4 * gpu.multiprocessors), 16 * THREADS),
  );
  const pieceBytes = LINE_BYTES * Math.floor(most / LINE_BYTES);
  const pieces = Math.ceil(bytes / pieceBytes);
  const args = argumentsOf(gpu, plan, labels, divisor, pieceBytes / element);
  if (loss === null) gpu.load(kernels.nllLossBackwardSlabs, dtype).launch(args, pieces, THREADS, pieceBytes);
  else gpu.load(kernels.nllLossSlabs, dtype).launch(args, lossBlocks(gpu, pieces), THREADS, pieceBytes);
}

export function nllLoss(gpu: Gpu, plan: Plan): void {
  const labels = classLabels(plan, plan.labels);
  const divisor = divisorOf(plan, 'counted' as const);
  if (plan.grad === null || labels.count * plan.classes === 0) return forward(gpu, plan, labels, divisor);
  const { tuning } = gpu;
  const gradient =
    plan.inner >= tuning.minNllPlane || plan.classes * plan.inner > MAX_SLAB
      ? gradientByPlanes
      : gradientBySlabs;
  const countsAhead = dividesByCount(plan) && labels.count > tuning.maxLabelsCountedInBlock;
  if (plan.loss === null || !(countsAhead || labels.count >= tuning.minSeparateNllLabels))
    return gradient(gpu, plan, labels, labelDivisor(gpu, plan, labels));
  // The forward counts the divisor at no cost, and memory serves reads and writes faster apart than mixed.
  forward(gpu, plan, labels, divisor);
  gradient(
    gpu,
    { ...plan, input: null, loss: null, totalWeight: null },
    labels,
    divisor === 'counted' ? countedDivisor(gpu) : divisor,
  );
}
