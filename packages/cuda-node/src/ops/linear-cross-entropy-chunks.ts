import {
  BYTES_PER_ELEMENT,
  chunkedLogits,
  computeDtype,
  denseView,
  isHalf,
  type LinearCrossEntropyPlan,
  type MatrixView,
  type Scratch,
} from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels, type LinearLoss } from '../generated/arguments.js';
import { clamp, roundUp } from './arithmetic.js';
import { convert } from './convert.js';
import { countedProducts } from './counted-rows.js';
import { sumLayerGradients } from './linear-cross-entropy-sums.js';
import { lossBlocks } from './loss.js';
import { launchRows, type RowSchedule, scheduleLong } from './row-reduction.js';

type Plan = LinearCrossEntropyPlan<Pointer>;

/** A multiple of every product's tile. */
const ROW_GRAIN = 256;
/** From here on a larger chunk saves nothing. */
const MAX_CHUNK_ROWS = 2 ** 19;

/** Without smoothing, and with it. */
const PLAIN = [kernels.linearScore, kernels.linearScoreSmoothed] as const;
const ADJUSTED = [kernels.linearAdjusted, kernels.linearAdjustedSmoothed] as const;

interface Chunking {
  readonly chunkRows: number;
  readonly pieceRows: number;
  readonly logitStride: number;
  readonly schedule: RowSchedule;
  /** The logits' gradient takes their place. */
  readonly isInPlace: boolean;
}

/** The size of as few parts as fit in `budget`, when they are nearly equal. */
function rowsOfPart(rows: number, rowBytes: number, budget: number): number {
  const fitting = clamp(budget / rowBytes, 2, MAX_CHUNK_ROWS);
  const grain = fitting < ROW_GRAIN ? 2 : ROW_GRAIN;
  const parts = Math.ceil(rows / (grain * Math.floor(fitting / grain)));
  return parts > 1 ? roundUp(rows / parts, grain) : rows || 1;
}

/**
 * Of a chunk's rows: one for `countedRows`, and two that the products may make of 16 bits that are not aligned. Those
 * always count, since the chunks set the order of sums.
 */
function inputCopies({ dtype, grad, gradProjection }: Plan): number {
  return (gradProjection !== null && grad === null ? 1 : 0) + (isHalf(dtype) ? 2 : 0);
}

function chooseChunking(gpu: Gpu, plan: Plan, wantsGrad: boolean): Chunking {
  const { dtype, rows, features, classes } = plan;
  const budget = gpu.tuning.logitChunkBytes;
  const bytes = BYTES_PER_ELEMENT[dtype];
  const logitBytes = BYTES_PER_ELEMENT[computeDtype(dtype)];
  // Long rows start on a cache line, and short ones on a pack.
  const logitStride = roundUp(classes, classes >= 1024 ? 64 : 8) || 8;
  const logitRowBytes = logitStride * logitBytes;
  const copiedBytes = inputCopies(plan) * features * bytes;
  const mostRows = rowsOfPart(rows, logitRowBytes + copiedBytes, budget);
  const padded = roundUp(classes, 16 / logitBytes);
  const footprint = { bytes: logitBytes, extraBytes: 0, hasSoftTargets: false };
  const schedule = scheduleLong(gpu, { outer: mostRows, classes: padded, inner: 1 }, footprint);
  const chunking = (isInPlace: boolean, chunkRows: number, pieceRows = chunkRows): Chunking => ({
    chunkRows,
    pieceRows,
    logitStride,
    schedule,
    isInPlace,
  });
  if (!wantsGrad || !isHalf(dtype)) return chunking(true, mostRows);

  // One chunk needs no float32 sum of gradProjection, whose room may then hold the gradient of all the logits.
  const heldRowBytes = logitStride * bytes + copiedBytes;
  const left = Math.min(budget, budget + classes * features * logitBytes - rows * heldRowBytes);
  if (plan.gradProjection !== null && mostRows < rows && left >= budget / 2)
    return chunking(false, rows, rowsOfPart(rows, logitRowBytes, left));

  const { lanes, capacity, group } = schedule.layout;
  const takesOneRound = 16 * lanes * capacity * group >= padded * logitBytes;
  return takesOneRound
    ? chunking(true, mostRows)
    : chunking(false, rowsOfPart(rows, logitRowBytes + heldRowBytes, budget));
}

/** A `HalfScales`, whose first number scales the products. */
function findHalfScales(gpu: Gpu, plan: Plan, loss: LinearLoss, scratch: Scratch<Pointer>): Pointer {
  const scales = scratch(8);
  const isFloat16 = plan.dtype === 'float16';
  const terms = isFloat16 ? Math.max(plan.rows, plan.classes) : 0;
  const blocks = lossBlocks(gpu, Math.ceil(terms / 2048), 4 * gpu.multiprocessors);
  gpu.load(kernels.linearHalfScales, 'any').launch({ loss, scales, isFloat16 }, blocks, 256);
  return scales;
}

/** Sums the logits' gradient over the rows of every chunk. */
function biasSummer(
  gpu: Gpu,
  { dtype, classes, gradBias }: Plan,
  pieceRows: number,
  scratch: Scratch<Pointer>,
) {
  const sumBytes = BYTES_PER_ELEMENT[computeDtype(dtype)];
  const packs = Math.ceil((classes * sumBytes) / 16);
  const sumStride = (16 * packs) / sumBytes;
  const parts = clamp(Math.floor((1024 * gpu.multiprocessors) / packs), 1, Math.ceil(pieceRows / 8));
  const sums = scratch(16 * packs * parts);
  return {
    add(gradLogits: Pointer, gradStride: number, rows: number, accumulate: boolean): void {
      const args = { gradLogits, sums, rows, gradStride, parts, sumStride, accumulate };
      gpu.load(kernels.linearClassSums, dtype).launch(args, (packs * parts) / 256, 256);
    },
    finish(scales: Pointer | null): void {
      const sizes = { parts, sumStride, projectionSize: 0, biasSize: classes };
      sumLayerGradients(gpu, dtype, { ...sizes, sums, gradProjection: null, gradBias, scales });
    },
  };
}

export function launchChunks(gpu: Gpu, plan: Plan, loss: LinearLoss, scratch: Scratch<Pointer>): void {
  const { dtype, classes, bias } = plan;
  const { chunkRows, pieceRows, logitStride, schedule, isInPlace } = chooseChunking(
    gpu,
    plan,
    loss.wantsGrad,
  );
  const scales = loss.wantsGrad && isHalf(dtype) ? findHalfScales(gpu, plan, loss, scratch) : null;
  const apart = isInPlace ? null : scratch(chunkRows * logitStride * BYTES_PER_ELEMENT[dtype]);
  const gradStride = isInPlace && isHalf(dtype) ? 2 * logitStride : logitStride;
  const areSkipped = plan.gradProjection === null ? null : scratch(chunkRows);
  const biasSums = plan.gradBias !== null && classes > 0 ? biasSummer(gpu, plan, pieceRows, scratch) : null;
  const carried = scratch(16);
  const kernel = (plan.adjustments ? ADJUSTED : PLAIN)[plan.labelSmoothing > 0 ? 1 : 0];

  function score(first: number, rows: number, logits: Pointer): MatrixView<Pointer> | null {
    const inChunk = first % chunkRows;
    const gradLogits = loss.wantsGrad
      ? (apart ?? logits) + inChunk * gradStride * BYTES_PER_ELEMENT[dtype]
      : null;
    const layout = { ...schedule.layout, outer: rows, classes };
    const args = {
      loss,
      layout,
      logits,
      bias,
      gradLogits,
      logitStride,
      gradStride,
      first,
      scales,
      areSkipped: areSkipped === null ? null : areSkipped + inChunk,
      carried,
    };
    launchRows(gpu, kernel, dtype, schedule, args);
    if (gradLogits === null) return null;
    biasSums?.add(gradLogits, gradStride, rows, first > 0);
    return denseView(gradLogits, rows, gradStride);
  }

  // With no rows there is no chunk, but still a loss.
  if (plan.rows === 0) score(0, 0, carried);
  chunkedLogits(
    {
      chunkRows,
      pieceRows,
      logitStride,
      scale: scales,
      score: (first, rows, logits) => score(first, rows, logits.memory),
      ...countedProducts(gpu, plan, chunkRows, areSkipped, scratch),
      convert: (conversion) => convert(gpu, conversion),
      scratch,
    },
    plan,
  );
  biasSums?.finish(scales);
}
