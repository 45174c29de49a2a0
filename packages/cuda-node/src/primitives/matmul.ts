import type { MatrixDtype } from '@loglik/core';
import { BYTES_PER_ELEMENT, type MatmulPlan, type Scratch, type Triangle } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import { clamp, type Gpu } from '../gpu.js';
import {
  adjoint,
  chooseTiling,
  conjugated,
  denseView,
  sizedNames,
  type Tiling,
  transposed,
  type View,
  writeView,
} from '../ops/matrix.js';
import { gather } from './gather.js';

export const LOWER = -1;
const SIDES: Readonly<Record<Triangle, number>> = { lower: LOWER, full: 0, upper: 1 };
const TILED = sizedNames('matmulTiled');

/** A `Matmul` of kernels/matmul.cu: both operands have their depth along rows. */
export interface Product {
  readonly dtype: MatrixDtype;
  readonly batch: number;
  readonly rows: number;
  readonly columns: number;
  readonly depth: number;
  readonly left: View;
  readonly right: View;
  readonly out: View;
  readonly leftSide: number;
  readonly rightSide: number;
  readonly neededSide: number;
  readonly accumulates: boolean;
  readonly mirrors: boolean;
  readonly splitDepth: number;
}

function blocksOf(
  { batch, rows, columns }: Pick<Product, 'batch' | 'rows' | 'columns'>,
  tiling: Tiling | null,
): number {
  return tiling
    ? batch * Math.ceil(rows / tiling.size) * Math.ceil(columns / tiling.size)
    : (batch * rows * columns) / 256;
}

/** With no tiling, a thread takes an element. */
export function launchProduct(gpu: Gpu, product: Product, tiling: Tiling | null): void {
  const { depth, splitDepth } = product;
  const splits = Math.ceil(depth / splitDepth) || 1;
  const parameters = gpu.prepare('matmul', tiling ? TILED[tiling.size]! : 'matmulDirect', product.dtype);
  parameters.int(product.batch).int(product.rows).int(product.columns).int(depth);
  for (const view of [product.left, product.right, product.out]) writeView(parameters, view);
  parameters
    .int(product.leftSide)
    .int(product.rightSide)
    .int(product.neededSide)
    .int(product.accumulates)
    .int(product.mirrors)
    .int(splits)
    .int(splitDepth);
  gpu.launch(splits * blocksOf(product, tiling), tiling?.threads ?? 256, tiling?.productBytes ?? 0);
}

export function matmul(gpu: Gpu, plan: MatmulPlan<Pointer>, scratch: Scratch<Pointer>): void {
  const { dtype, batch, rows, columns, depth, left, right, out } = plan;
  const size = rows * columns;
  const tiling =
    size <= gpu.tuning.maxDirectProduct ? null : chooseTiling(gpu, dtype, Math.min(rows, columns));
  const filling = Math.floor((4 * gpu.multiprocessors) / blocksOf(plan, tiling));
  const wantedSplits = clamp(Math.floor(depth / gpu.tuning.minSplitDepth), 1, filling);
  const splitDepth = 16 * Math.ceil(depth / wantedSplits / 16);
  const splits = Math.ceil(depth / splitDepth) || 1;
  const parts = splits > 1 ? scratch(batch * splits * size * BYTES_PER_ELEMENT[dtype]) : out;
  const product: Product = {
    dtype,
    batch,
    rows,
    columns,
    depth,
    splitDepth,
    left: left.adjoint ? adjoint(denseView(left.memory, depth, rows)) : denseView(left.memory, rows, depth),
    right: right.adjoint
      ? conjugated(denseView(right.memory, columns, depth))
      : transposed(denseView(right.memory, depth, columns)),
    out: denseView(parts, rows, columns),
    leftSide: left.adjoint ? -SIDES[left.triangle] : SIDES[left.triangle],
    rightSide: right.adjoint ? SIDES[right.triangle] : -SIDES[right.triangle],
    // The sum of the parts reads all of each.
    neededSide: splits > 1 ? 0 : SIDES[plan.needed],
    accumulates: plan.accumulate && splits === 1,
    mirrors: false,
  };
  launchProduct(gpu, product, tiling);
  if (splits === 1) return;
  const axes = [
    { size: batch, stride: splits * size },
    { size, stride: 1 },
  ];
  gather(gpu, { dtype, axes, summed: [{ size: splits, stride: size }], input: parts, out }, plan.accumulate);
}
