// Products in the tiles of the Cholesky family, which take triangles and complex numbers.
import type { MatrixDtype } from '@loglik/core';
import { oppositeTriangle, type Product, type ProductPlan } from '@loglik/core/backend';
import type { Pointer } from '../../device/addon.js';
import type { Gpu } from '../../device/gpu.js';
import { kernels, type ProductArguments, type ProductSizes } from '../../generated/arguments.js';
import { clamp } from '../arithmetic.js';
import { viewArguments } from '../matrix-arguments.js';
import { chooseTiling, type Tiling } from '../tiling.js';
import { leftOf, rightOf, sizesOf } from './arguments.js';

type Extent = Pick<Product<Pointer>, 'batch' | 'rows' | 'columns'>;

function tilingFor(gpu: Gpu, { dtype, rows, columns }: Product<Pointer>): Tiling {
  return chooseTiling(gpu, dtype, Math.min(rows, columns));
}

function blocksOf({ batch, rows, columns }: Extent, { size }: Tiling): number {
  return batch * Math.ceil(rows / size) * Math.ceil(columns / size);
}

export function squareSizes({ batch, n }: { batch: number; n: number }): ProductSizes {
  return { batch, rows: n, columns: n, depth: n, parts: 1, partDepth: n };
}

export function launchProduct(gpu: Gpu, dtype: MatrixDtype, tiling: Tiling, args: ProductArguments): void {
  gpu
    .load(kernels.productTiled, dtype, tiling.size)
    .launch(args, args.sizes.parts * blocksOf(args.sizes, tiling), tiling.threads, tiling.productBytes);
}

/** A product of few blocks is cut along its depth until it fills the device. */
export function tiledParts(gpu: Gpu, whole: Product<Pointer>): number {
  const filling = Math.floor((4 * gpu.multiprocessors) / blocksOf(whole, tilingFor(gpu, whole)));
  return clamp(Math.floor(whole.depth / gpu.tuning.minSplitDepth), 1, filling);
}

export function launchTiled(gpu: Gpu, plan: ProductPlan<Pointer>): void {
  launchProduct(gpu, plan.dtype, tilingFor(gpu, plan), {
    sizes: sizesOf(plan),
    left: leftOf(plan),
    right: rightOf(plan),
    out: viewArguments(plan.out, plan.dtype),
    leftTriangle: plan.leftTriangle,
    rightTriangle: oppositeTriangle(plan.rightTriangle),
    needed: plan.needed,
    accumulate: plan.accumulate,
    mirrors: false,
    scale: 1,
  });
}
