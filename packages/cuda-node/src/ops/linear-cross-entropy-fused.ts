import {
  BYTES_PER_ELEMENT,
  computeDtype,
  type LinearCrossEntropyPlan,
  type Scratch,
} from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels, type LinearLoss } from '../generated/arguments.js';
import { ceilPowerOfTwo, clamp, fastDivisor } from './arithmetic.js';
import { sumLayerGradients } from './linear-cross-entropy-sums.js';
import { lossBlocks } from './loss.js';

/** Each kernel's most classes, and the threads for which a multiprocessor has registers. */
const SIZES = [
  { classes: 4, residentThreads: 512 },
  { classes: 12, residentThreads: 384 },
  { classes: 20, residentThreads: 256 },
] as const;
/** With fewer, a warp's loads from a tile meet bank conflicts. */
const MIN_TILE_ROWS = 8;
/** What a block takes of its multiprocessor's shared memory, beside the dynamic part. */
const BLOCK_OVERHEAD_BYTES = 1536;

export interface FusedSchedule {
  readonly size: number;
  readonly blocks: number;
  readonly threads: number;
  readonly sharedBytes: number;
  readonly tileRows: number;
  readonly tileStride: number;
}

/** `null` if there are too many classes or features for a block. */
export function scheduleFused(gpu: Gpu, plan: LinearCrossEntropyPlan<Pointer>): FusedSchedule | null {
  const { dtype, rows, features, classes } = plan;
  const kernel = SIZES.find((each) => classes <= each.classes);
  if (!kernel || classes > gpu.tuning.maxFusedClasses) return null;
  const size = kernel.classes;
  const bytes = BYTES_PER_ELEMENT[dtype];
  const sumBytes = BYTES_PER_ELEMENT[computeDtype(dtype)];
  const columns = Math.ceil((features * sumBytes) / 16) || 1;
  const threads = 32 * Math.ceil((columns * (Math.floor(128 / columns) || 1)) / 32);
  if (threads > kernel.residentThreads) return null;

  // An odd number of packs a row spreads the rows over the banks.
  const rowBytes = 16 * (Math.ceil((features * bytes) / 16) | 1);
  const layerBytes = (threads + 1) * size * sumBytes + columns * (size + 1) * 16;
  const finalBytes = threads * (size * 16 + sumBytes);
  const bytesFor = (tileRows: number) => Math.max(layerBytes + tileRows * (2 * rowBytes + 1), finalBytes);
  const fitting = (tileRows: number) =>
    Math.floor((gpu.sharedBytes + BLOCK_OVERHEAD_BYTES) / (bytesFor(tileRows) + BLOCK_OVERHEAD_BYTES));
  const resident = Math.floor(kernel.residentThreads / threads);
  let tileRows = Math.min(ceilPowerOfTwo(threads + 1) / 2, gpu.tuning.maxFusedRows);
  while (tileRows > MIN_TILE_ROWS && (fitting(tileRows) < resident || rows < tileRows * gpu.multiprocessors))
    tileRows /= 2;
  if (fitting(tileRows) === 0) return null;
  const most = clamp(fitting(tileRows), 1, resident) * gpu.multiprocessors;
  const blocks = lossBlocks(gpu, Math.ceil(rows / tileRows), most);
  return { size, blocks, threads, sharedBytes: bytesFor(tileRows), tileRows, tileStride: rowBytes / bytes };
}

export function launchFused(
  gpu: Gpu,
  plan: LinearCrossEntropyPlan<Pointer>,
  loss: LinearLoss,
  { size, blocks, threads, sharedBytes, tileRows, tileStride }: FusedSchedule,
  scratch: Scratch<Pointer>,
): void {
  const { dtype, features, classes, input, projection, bias, grad, gradProjection, gradBias } = plan;
  const projectionSize = gradProjection === null ? 0 : classes * features;
  const biasSize = gradBias === null ? 0 : classes;
  const sumStride = projectionSize + biasSize;
  const sums = sumStride > 0 ? scratch(blocks * sumStride * BYTES_PER_ELEMENT[computeDtype(dtype)]) : null;
  const rowBytes = features * BYTES_PER_ELEMENT[dtype];
  const isPacked = features > 0 && [rowBytes, input, grad ?? 0].every((each) => each % 16 === 0);
  const rowUnits = fastDivisor(isPacked ? rowBytes / 16 : features || 1);
  gpu.load(plan.adjustments ? kernels.linearFusedAdjusted : kernels.linearFused, dtype, size).launch(
    {
      loss,
      input,
      projection,
      bias,
      grad,
      sums,
      projectionSize,
      biasSize,
      features,
      tileRows,
      tileStride,
      rowUnits,
      isPacked,
    },
    blocks,
    threads,
    sharedBytes,
  );
  if (sums === null) return;
  const parts = { sums, parts: blocks, sumStride, projectionSize, biasSize };
  sumLayerGradients(gpu, dtype, { ...parts, gradProjection, gradBias, scales: null });
}
