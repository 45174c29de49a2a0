// A 16-bit operand whose lines are not aligned is read five times as slowly, so it is worth a copy.
import type { Product, Scratch } from '@loglik/core/backend';
import type { Pointer } from '../../device/addon.js';
import type { Gpu } from '../../device/gpu.js';
import { kernels } from '../../generated/arguments.js';
import { hasAlignedLines, hasPackedStrides, leftOf, lineStride, type Operand, rightOf } from './arguments.js';

/** `uses` is the size of the other operand's axis. */
function isWorthCopying(gpu: Gpu, { batch, rows, columns, depth }: Product<Pointer>, uses: number): boolean {
  const { minAlignedUses, minAlignedTerms } = gpu.tuning;
  return depth > 0 && uses >= minAlignedUses && batch * rows * columns * depth >= minAlignedTerms;
}

/** Whether both operands of a 16-bit product are aligned once `aligned` has had them. */
export function willBeAligned(gpu: Gpu, product: Product<Pointer>): boolean {
  return (
    (hasPackedStrides(leftOf(product), 2, product.batch) || isWorthCopying(gpu, product, product.columns)) &&
    (hasPackedStrides(rightOf(product), 2, product.batch) || isWorthCopying(gpu, product, product.rows))
  );
}

/** One of a product's operands, which has `rows` rows, or an aligned copy of it. */
export function aligned(
  gpu: Gpu,
  product: Product<Pointer>,
  view: Operand,
  rows: number,
  scratch: Scratch<Pointer>,
): Operand {
  const uses = product.rows + product.columns - rows;
  if (!product.half || product.depth === 0 || hasAlignedLines(view, 2, product.batch)) return view;
  if (!hasPackedStrides(view, 2, product.batch) && !isWorthCopying(gpu, product, uses)) return view;
  const runsAlongDepth = view.columnStride === 1;
  const [lines, length] = runsAlongDepth ? [rows, product.depth] : [product.depth, rows];
  const matrices = view.batchStride === 0 ? 1 : product.batch;
  const stride = 8 * Math.ceil(length / 8);
  const size = matrices * lines * stride;
  const copy = scratch(2 * size);
  const { data: input, batchStride } = view;
  gpu
    .load(kernels.alignLines, 'uint16')
    .launch(
      { input, copy, matrices, lines, length, batchStride, lineStride: lineStride(view) },
      size / 8 / 256,
      256,
    );
  return {
    data: copy,
    batchStride: matrices === 1 ? 0 : lines * stride,
    rowStride: runsAlongDepth ? stride : 1,
    columnStride: runsAlongDepth ? 1 : stride,
    isConjugate: false,
  };
}
