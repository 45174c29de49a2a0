import { BYTES_PER_ELEMENT, type Product } from '@loglik/core/backend';
import type { Pointer } from '../../device/addon.js';
import type { Gpu } from '../../device/gpu.js';
import { kernels, type StagedOperand, type View } from '../../generated/arguments.js';
import { clamp, fastDivisor } from '../arithmetic.js';
import { isFull, leftOf, operandDtype, outOf, rightOf } from './arguments.js';

/** As kBatchThreads of kernels/matrices/product-batches.cu. */
const THREADS = 256;
/** It lets six blocks share a multiprocessor. */
const BLOCK_BYTES = 24 * 1024;
const MAX_DEPTH = 48;

export function isBatchOfSmall(gpu: Gpu, product: Product<Pointer>): boolean {
  const { rows, columns, depth } = product;
  return (
    Math.max(rows, columns) <= gpu.tuning.maxBatchedProduct &&
    depth > 0 &&
    depth <= MAX_DEPTH &&
    isFull(product)
  );
}

function staged(view: View, rows: number, depth: number, start: number, pitch: number): StagedOperand {
  const length = fastDivisor(view.columnStride === 1 ? depth : rows);
  return { view, size: fastDivisor(rows * depth), length, start, pitch };
}

export function launchBatches(gpu: Gpu, product: Product<Pointer>): void {
  const { batch, rows, columns, depth } = product;
  const groups = Math.ceil(rows / 4);
  // Odd pitches, in what a thread reads at once, spread over the banks.
  const [leftPitch, rightPitch] = [4 * (groups | 1), columns | 1];
  const pairPitch = 4 * (Math.ceil((depth * (leftPitch + rightPitch)) / 4) | 1);
  const pairBytes = pairPitch * BYTES_PER_ELEMENT[product.dtype];
  const threads = groups * columns;
  const most = Math.min((2 * THREADS) / threads, BLOCK_BYTES / pairBytes, batch / gpu.multiprocessors + 2);
  const pairs = clamp(Math.floor(most), 1, batch);
  gpu.load(kernels.productBatches, operandDtype(product)).launch(
    {
      batch,
      rows,
      depth,
      left: staged(leftOf(product), rows, depth, 0, leftPitch),
      right: staged(rightOf(product), columns, depth, depth * leftPitch, rightPitch),
      out: outOf(product),
      pairs,
      pairPitch,
      threads: fastDivisor(threads),
      columns: fastDivisor(columns),
    },
    batch / pairs,
    THREADS,
    pairs * pairBytes,
  );
}
