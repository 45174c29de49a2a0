// `gram` and `mahalanobis` in one pass over the points, on the float64 tensor cores.
import {
  type BatchedRows,
  type GramPlan,
  lowerView,
  type MahalanobisPlan,
  type Scratch,
} from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';
import { ceilPowerOfTwo, clamp } from './arithmetic.js';
import { startOf, viewArguments } from './matrix-arguments.js';
import { stridedSum } from './strided-sum.js';
import { paddedRowBytes } from './tiling.js';

/** With fewer, a block to each set would be mostly idle. */
const MIN_ROWS = 16;
const GRAM_THREADS = 128;
/** A block of `gram` has at least this many numbers to read, beside the matrix that it writes. */
const MIN_GRAM_ELEMENTS = 8192;

function isFusible(gpu: Gpu, { dtype, n, rows }: BatchedRows<Pointer>): boolean {
  return dtype === 'float64' && gpu.architecture >= 80 && n <= gpu.tuning.maxWarpMatrix && rows >= MIN_ROWS;
}

export function mahalanobis(gpu: Gpu, plan: MahalanobisPlan<Pointer>): boolean {
  if (!isFusible(gpu, plan)) return false;
  const { dtype, batch, rows, n, mean, out } = plan;
  const size = n > 32 ? 64 : 32;
  const parts = clamp(Math.floor(((512 / size) * gpu.multiprocessors) / batch), 1, Math.ceil(rows / size));
  const args = {
    batch,
    rows,
    n,
    parts,
    x: viewArguments(plan.x, dtype),
    factor: {
      ...viewArguments(lowerView(plan, plan.factor), dtype),
      batchStride: plan.sharesFactor ? 0 : n * n,
    },
    mean: startOf(mean, dtype),
    meanStride: mean?.batchStride ?? 0,
    out,
  };
  gpu
    .load(kernels.mahalanobis, dtype, size)
    .launch(args, batch * parts, 2 * size, size * paddedRowBytes(size, dtype));
  return true;
}

export function gram(gpu: Gpu, plan: GramPlan<Pointer>, scratch: Scratch<Pointer>): boolean {
  if (!isFusible(gpu, plan)) return false;
  const { dtype, batch, rows, n, x, mean, weight, out } = plan;
  const size = Math.max(16, ceilPowerOfTwo(n));
  const resident = (size === 64 ? 2 : 4) * gpu.multiprocessors;
  const parts = clamp(Math.floor(resident / batch), 1, Math.ceil((rows * size) / MIN_GRAM_ELEMENTS));
  const cells = batch * n * n;
  const sums = parts === 1 ? out : scratch(8 * parts * cells);
  const args = {
    batch,
    rows,
    n,
    parts,
    x: startOf(x, dtype),
    mean: startOf(mean, dtype),
    weight: startOf(weight, dtype),
    xStride: x.batchStride,
    meanStride: mean?.batchStride ?? 0,
    weightStride: weight?.batchStride ?? 0,
    sums,
  };
  gpu.load(kernels.gram, dtype, size).launch(args, batch * parts, GRAM_THREADS, 8 * size * (size + 1));
  if (parts > 1) {
    const [axes, summed] = [[{ size: cells, stride: 1 }], [{ size: parts, stride: cells }]];
    stridedSum(gpu, { dtype, axes, summed, input: sums, out, accumulate: false });
  }
  return true;
}
