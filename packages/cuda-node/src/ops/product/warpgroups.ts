import type { Product, ProductPlan } from '@loglik/core/backend';
import type { Pointer } from '../../device/addon.js';
import { fromDriver } from '../../device/errors.js';
import type { Gpu } from '../../device/gpu.js';
import { type BulkOperand, kernels, type TensorMap } from '../../generated/arguments.js';
import { willBeAligned } from './alignment.js';
import {
  hasAlignedLines,
  lineStride,
  type Operand,
  operandDtype,
  outOf,
  sizesOf,
  type Strides,
} from './arguments.js';
import type { Tile } from './tiles.js';

/** As kBox of kernels/matrices/product/warpgroup-stages.cuh. A part must be whole stages. */
export const STAGE_DEPTH = 64;
const THREADS = 384;
/** The ring, four boxes of results, the barriers, and room to align them. */
const SHARED_BYTES = (192 + 32 + 1) * 1024 + 256;
/** A box's corner is 32-bit, and may lie a tile beyond the matrix. */
const MAX_SIZE = 2 ** 30;
/** A map for each of a launch's three matrices. The launch copies them. */
const [LEFT, RIGHT, OUT] = [new Uint32Array(32), new Uint32Array(32), new Uint32Array(32)];

export function allowsWarpgroups(gpu: Gpu, product: Product<Pointer>): boolean {
  const { half, batch, rows, columns, depth } = product;
  if (!half || !gpu.hasWarpgroups || depth === 0 || Math.max(batch, rows, columns, depth) > MAX_SIZE)
    return false;
  return willBeAligned(gpu, product);
}

function asMap(words: ArrayLike<number>): TensorMap {
  return { words: words as TensorMap['words'] };
}

function mapOf(
  gpu: Gpu,
  words: Uint32Array,
  view: Strides,
  elementBytes: number,
  matrices: number,
  rows: number,
  columns: number,
): TensorMap {
  const [lines, length] = view.columnStride === 1 ? [rows, columns] : [columns, rows];
  const lineBytes = lineStride(view) * elementBytes;
  const matrixBytes = matrices === 1 ? lines * lineBytes : view.batchStride * elementBytes;
  try {
    gpu.native.encodeTensorMap(
      words,
      view.data,
      elementBytes,
      length,
      lines,
      matrices,
      lineBytes,
      matrixBytes,
    );
  } catch (error) {
    throw fromDriver(error);
  }
  return asMap(words);
}

function bulkOperand({ columnStride, batchStride }: Operand): BulkOperand {
  return { runsAlongDepth: columnStride === 1, isShared: batchStride === 0 };
}

export function launchWarpgroups(
  gpu: Gpu,
  tile: Tile,
  plan: ProductPlan<Pointer>,
  left: Operand,
  right: Operand,
): void {
  const { batch, rows, columns, depth } = plan;
  const out = outOf(plan);
  const [outBytes, outMatrices] = [out.narrows ? 2 : 4, batch * plan.parts];
  const hasOutMap = hasAlignedLines(out, outBytes, outMatrices);
  const down = Math.ceil(rows / tile.rows);
  // An odd tile's partner is wasted.
  const clusterBlocks = tile.columns > 64 && (down % 2 === 0 || down > 64) ? 2 : 1;
  const tasks = outMatrices * Math.ceil(down / clusterBlocks) * Math.ceil(columns / tile.columns);
  const clusters = Math.floor(Math.min(gpu.multiprocessors, gpu.tuning.maxWarpgroupBlocks) / clusterBlocks);
  gpu.load(kernels.productWarpgroups, operandDtype(plan), tile.columns).launch(
    {
      leftMap: mapOf(gpu, LEFT, left, 2, left.batchStride === 0 ? 1 : batch, rows, depth),
      rightMap: mapOf(gpu, RIGHT, right, 2, right.batchStride === 0 ? 1 : batch, columns, depth),
      outMap: hasOutMap ? mapOf(gpu, OUT, out, outBytes, outMatrices, rows, columns) : asMap(OUT),
      sizes: sizesOf(plan),
      out,
      left: bulkOperand(left),
      right: bulkOperand(right),
      hasOutMap,
      clusterBlocks,
      tasks,
    },
    Math.min(tasks, clusters) * clusterBlocks,
    THREADS,
    SHARED_BYTES,
    clusterBlocks,
  );
}
