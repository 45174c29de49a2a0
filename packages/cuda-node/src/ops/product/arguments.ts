// A product's plan, as kernels/matrices/product/tasks.cuh takes it.
import type { Dtype } from '@loglik/core';
import { oppositeTriangle, type Product, type ProductPlan, transposed } from '@loglik/core/backend';
import type { Pointer } from '../../device/addon.js';
import type { ProductOut, ProductSizes, View } from '../../generated/arguments.js';
import { viewArguments } from '../matrix-arguments.js';

export type Operand = View & { data: Pointer };
export type Strides = Omit<Operand, 'isConjugate'>;

export function operandDtype({ dtype, half }: Product<Pointer>): Dtype {
  return half?.dtype ?? dtype;
}

/** Whether neither operand is a triangle. */
export function isFull({ leftTriangle, rightTriangle }: Product<Pointer>): boolean {
  return leftTriangle === 'full' && rightTriangle === 'full';
}

export function sizesOf({
  batch,
  rows,
  columns,
  depth,
  parts,
  partDepth,
}: ProductPlan<Pointer>): ProductSizes {
  return { batch, rows, columns, depth, parts, partDepth };
}

export function leftOf(product: Product<Pointer>): Operand {
  return viewArguments(product.left, operandDtype(product));
}

export function rightOf(product: Product<Pointer>): Operand {
  return viewArguments(transposed(product.right), operandDtype(product));
}

export function outOf({ dtype, half, out, accumulate }: Product<Pointer>): ProductOut & Strides {
  const narrows = half?.narrows ?? false;
  const { data, batchStride, rowStride, columnStride } = viewArguments(out, narrows ? half!.dtype : dtype);
  return { data, batchStride, rowStride, columnStride, scale: half?.scale ?? 0, narrows, accumulate };
}

/** The same numbers, as outᵀ = rightᵀ · leftᵀ. */
export function swapped<P extends Product<Pointer>>(product: P): P {
  return {
    ...product,
    rows: product.columns,
    columns: product.rows,
    left: transposed(product.right),
    right: transposed(product.left),
    out: transposed(product.out),
    leftTriangle: oppositeTriangle(product.rightTriangle),
    rightTriangle: oppositeTriangle(product.leftTriangle),
    needed: oppositeTriangle(product.needed),
  };
}

/** The distance from one contiguous line of a view to the next. */
export function lineStride({ rowStride, columnStride }: Strides): number {
  return columnStride === 1 ? rowStride : columnStride;
}

/**
 * Whether the first `lines` lines of each matrix lie multiples of 16 bytes apart. This may choose the order of a sum,
 * which the address must not.
 */
export function hasPackedStrides(
  view: Strides,
  elementBytes: number,
  batch: number,
  lines = Infinity,
): boolean {
  return (
    (lines === 1 || (lineStride(view) * elementBytes) % 16 === 0) &&
    (batch === 1 || (view.batchStride * elementBytes) % 16 === 0)
  );
}

export function hasAlignedLines(view: Strides, elementBytes: number, batch: number): boolean {
  return view.data % 16 === 0 && hasPackedStrides(view, elementBytes, batch);
}
