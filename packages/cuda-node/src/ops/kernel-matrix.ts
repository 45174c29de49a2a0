import {
  BYTES_PER_ELEMENT,
  type KernelMatrixPlan,
  type Scratch,
  type VectorView,
} from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels, type PointPairs, type PointSource } from '../generated/arguments.js';
import { clamp, roundUp } from './arithmetic.js';
import { startOf } from './matrix-arguments.js';

export const BLOCK_WARPS = 4;
/** As in kernels/matrices/point-blocks.cuh. */
const BLOCK_POINTS = 8;
/** A warp's start is spread over up to so many tiles, while a multiprocessor has so many warps. */
const [MAX_RUN, MIN_WARPS] = [16, 20];

type Sets = Omit<KernelMatrixPlan<Pointer>, 'out'>;

/** Lays the points out for kernels/matrices/point-pairs.cuh. Sets that are paired with themselves share a copy. */
export function pairPoints(gpu: Gpu, plan: Sets, isLower: boolean, scratch: Scratch<Pointer>): PointPairs {
  const { dtype, batch, features, kernel } = plan;
  function sourceOf(view: VectorView<Pointer>, count: number): PointSource {
    const sets = view.batchStride === 0 ? 1 : batch;
    const size = roundUp(count, BLOCK_POINTS) * features;
    const data = scratch(sets * size * BYTES_PER_ELEMENT[dtype]);
    const out = { data, count, blockStride: BLOCK_POINTS * features, setStride: sets === 1 ? 0 : size };
    return { points: startOf(view, dtype), sets, setStride: view.batchStride, out };
  }
  const rows = sourceOf(plan.a, plan.rows);
  const columns = isLower
    ? { points: null, sets: 0, setStride: 0, out: rows.out }
    : sourceOf(plan.b, plan.columns);
  const points = Math.max(rows.sets * plan.rows, columns.sets * plan.columns);
  gpu
    .load(kernels.transposePoints, dtype)
    .launch({ features, rows, columns }, (points * Math.ceil(features / 8)) / 128, 128);
  return { batch, rows: rows.out, columns: columns.out, kernel, isLower };
}

export function countTiles({ batch, rows, columns, isLower }: PointPairs): number {
  const bands = Math.ceil(rows.count / 16);
  return batch * bands * (isLower ? bands + 1 : 2 * Math.ceil(columns.count / 16));
}

export function fillKernelMatrix(
  gpu: Gpu,
  dtype: Sets['dtype'],
  pairs: PointPairs,
  out: Pointer,
  noise: Pointer | null = null,
  isNoisePerPoint = false,
): void {
  const tiles = countTiles(pairs);
  const run = clamp(Math.ceil(tiles / (MIN_WARPS * gpu.multiprocessors)), 1, MAX_RUN);
  gpu
    .load(kernels.kernelMatrix, dtype)
    .launch({ pairs, run, noise, isNoisePerPoint, out }, tiles / run / BLOCK_WARPS, 32 * BLOCK_WARPS);
}

export function kernelMatrix(gpu: Gpu, plan: KernelMatrixPlan<Pointer>, scratch: Scratch<Pointer>): void {
  fillKernelMatrix(gpu, plan.dtype, pairPoints(gpu, plan, false, scratch), plan.out);
}
