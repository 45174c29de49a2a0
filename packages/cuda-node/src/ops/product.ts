import type { MatrixDtype } from '@loglik/core';
import { oppositeTriangle, type Product, type ProductPlan, transposed } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels, type ProductArguments } from '../generated/arguments.js';
import { clamp } from './arithmetic.js';
import { viewArguments } from './matrix-arguments.js';
import { chooseTiling, type Tiling } from './tiling.js';

type Extent = Pick<Product<Pointer>, 'batch' | 'rows' | 'columns'>;

/** With no tiling, a thread takes an element. */
function tilingFor(gpu: Gpu, { dtype, rows, columns }: Product<Pointer>): Tiling | null {
  return rows * columns <= gpu.tuning.maxDirectProduct
    ? null
    : chooseTiling(gpu, dtype, Math.min(rows, columns));
}

function blocksOf({ batch, rows, columns }: Extent, tiling: Tiling | null): number {
  return tiling
    ? batch * Math.ceil(rows / tiling.size) * Math.ceil(columns / tiling.size)
    : (batch * rows * columns) / 256;
}

export function launchProduct(
  gpu: Gpu,
  dtype: MatrixDtype,
  tiling: Tiling | null,
  args: ProductArguments,
): void {
  const blocks = args.parts * blocksOf(args, tiling);
  if (!tiling) return gpu.load(kernels.productDirect, dtype).launch(args, blocks, 256);
  gpu
    .load(kernels.productTiled, dtype, tiling.size)
    .launch(args, blocks, tiling.threads, tiling.productBytes);
}

/** A product of few blocks is cut along its depth until it fills the device. */
export function partDepth(gpu: Gpu, whole: Product<Pointer>): number {
  const filling = Math.floor((4 * gpu.multiprocessors) / blocksOf(whole, tilingFor(gpu, whole)));
  const parts = clamp(Math.floor(whole.depth / gpu.tuning.minSplitDepth), 1, filling);
  return 16 * Math.ceil(whole.depth / parts / 16);
}

export function product(gpu: Gpu, plan: ProductPlan<Pointer>): void {
  const { dtype } = plan;
  launchProduct(gpu, dtype, tilingFor(gpu, plan), {
    batch: plan.batch,
    rows: plan.rows,
    columns: plan.columns,
    depth: plan.depth,
    left: viewArguments(plan.left, dtype),
    right: viewArguments(transposed(plan.right), dtype),
    out: viewArguments(plan.out, dtype),
    leftTriangle: plan.leftTriangle,
    rightTriangle: oppositeTriangle(plan.rightTriangle),
    needed: plan.needed,
    accumulate: plan.accumulate,
    mirrors: false,
    parts: plan.parts,
    partDepth: plan.partDepth,
  });
}
