import { BYTES_PER_ELEMENT, divisorOf, type NllLossPlan } from '@loglik/core/backend';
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
const ROW_THREADS = 128;
/** Four packs a thread. */
const ROW_BLOCK_BYTES = 4 * 16 * ROW_THREADS;
/** What memory moves to serve one element. */
const FETCH_BYTES = 64;
/** Pieces start on a cache line. */
const LINE_BYTES = 128;
/** The slabs kernels count within a slab in 32 bits. */
const MAX_SLAB = 2 ** 30;
/** A larger gradient has too many blocks for each to count the labels again, however few those are. */
const MAX_RECOUNTED_BYTES = 2 ** 25;
const BY_ONE = fastDivisor(1);
const CLASSES_PER_PLANE_TASK = 64;

function argumentsOf(gpu: Gpu, plan: Plan, labels: Labels, divisor: Divisor, span: number): NllLossArguments {
  const { input, grad, totalWeight, inner } = plan;
  const byInner = inner <= 1 ? BY_ONE : fastDivisor(Math.min(inner, MAX_SLAB));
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

/** Whether the forward's reads are scattered, and more than L2 holds. */
function streams(gpu: Gpu, { dtype, classes }: Plan, labels: Labels): boolean {
  const bytes = Math.min(classes * BYTES_PER_ELEMENT[dtype], FETCH_BYTES);
  return bytes > FETCH_BYTES / 2 && labels.count * bytes >= gpu.tuning.minStreamedNllBytes;
}

function forward(gpu: Gpu, plan: Plan, labels: Labels, divisor: Divisor): void {
  const isStreamed = streams(gpu, plan, labels);
  const pieces = isStreamed
    ? labels.count / (2 * THREADS)
    : Math.min(labels.count / THREADS, 4 * gpu.multiprocessors);
  const kernel = isStreamed ? kernels.nllLossStreamedForward : kernels.nllLossForward;
  gpu
    .load(kernel, plan.dtype)
    .launch(argumentsOf(gpu, plan, labels, divisor, 0), lossBlocks(gpu, pieces), THREADS);
}

function gradientByRows(gpu: Gpu, plan: Plan, labels: Labels, divisor: Divisor): void {
  const element = BYTES_PER_ELEMENT[plan.dtype];
  const rowBytes = plan.classes * element;
  // A piece also meets a part of a row at each end.
  const bytesFor = (labelsEach: number): number => (labelsEach * ROW_THREADS - 2) * rowBytes;
  const pieceBytes = LINE_BYTES * Math.floor(Math.min(ROW_BLOCK_BYTES, bytesFor(4)) / LINE_BYTES);
  const args = argumentsOf(gpu, plan, labels, divisor, pieceBytes / element);
  gpu
    .load(pieceBytes <= bytesFor(1) ? kernels.nllLossRows : kernels.nllLossShortRows, plan.dtype)
    .launch(args, (labels.count * rowBytes) / pieceBytes, ROW_THREADS, ROW_BLOCK_BYTES);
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

function gradient(gpu: Gpu, plan: Plan, labels: Labels, divisor: Divisor): void {
  const { classes, inner } = plan;
  if (inner >= gpu.tuning.minNllPlane || classes * inner > MAX_SLAB)
    return gradientByPlanes(gpu, plan, labels, divisor);
  const isAlone = plan.loss === null && divisor !== 'counted';
  const hasAlignedRows = inner === 1 && plan.grad! % 16 === 0;
  if (gpu.tuning.usesNllRows && isAlone && hasAlignedRows) gradientByRows(gpu, plan, labels, divisor);
  else gradientBySlabs(gpu, plan, labels, divisor);
}

export function nllLoss(gpu: Gpu, plan: Plan): void {
  const labels = classLabels(plan, plan.labels);
  const divisor = divisorOf(plan, 'counted' as const);
  if (plan.grad === null || labels.count * plan.classes === 0) return forward(gpu, plan, labels, divisor);
  const isLarge = labels.count * plan.classes * BYTES_PER_ELEMENT[plan.dtype] >= MAX_RECOUNTED_BYTES;
  const countsAhead = divisor === 'counted' && (isLarge || labels.count > gpu.tuning.maxLabelsCountedInBlock);
  if (plan.loss === null || !(countsAhead || streams(gpu, plan, labels)))
    return gradient(gpu, plan, labels, labelDivisor(gpu, plan, labels));
  // The forward counts the divisor at no cost, and memory serves reads and writes faster apart than mixed.
  forward(gpu, plan, labels, divisor);
  const rest = { ...plan, input: null, loss: null, totalWeight: null };
  gradient(gpu, rest, labels, divisor === 'counted' ? countedDivisor(gpu) : divisor);
}
