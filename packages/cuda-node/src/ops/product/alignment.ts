// Operands that are worth a copy. A 16-bit one whose lines are not aligned is read five times as slowly, and two of
// float32 that both run along the depth are multiplied a fifth more slowly.
import type { Product, Scratch } from '@loglik/core/backend';
import type { Pointer } from '../../device/addon.js';
import type { Gpu } from '../../device/gpu.js';
import { kernels } from '../../generated/arguments.js';
import { roundUp } from '../arithmetic.js';
import {
  hasAlignedLines,
  hasPackedStrides,
  leftOf,
  lineStride,
  type Operand,
  operandDtype,
  rightOf,
} from './arguments.js';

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
function aligned(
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

function transposedCopy(
  gpu: Gpu,
  product: Product<Pointer>,
  view: Operand,
  lines: number,
  scratch: Scratch<Pointer>,
): Operand {
  const length = product.depth;
  const matrices = view.batchStride === 0 ? 1 : product.batch;
  const copyStride = roundUp(lines, 4);
  const copy = scratch(4 * matrices * length * copyStride);
  const { data: input, batchStride, rowStride: lineStride } = view;
  gpu
    .load(kernels.transposeLines, 'float32')
    .launch(
      { input, copy, lines, length, batchStride, lineStride, copyStride },
      matrices * Math.ceil(lines / 32) * Math.ceil(length / 32),
      128,
    );
  const copiedStride = matrices === 1 ? 0 : length * copyStride;
  return {
    data: copy,
    batchStride: copiedStride,
    rowStride: 1,
    columnStride: copyStride,
    isConjugate: false,
  };
}

/** The left operand and the right, or copies that are quicker to multiply. */
export function quickOperands(
  gpu: Gpu,
  product: Product<Pointer>,
  scratch: Scratch<Pointer>,
): [Operand, Operand] {
  const { batch, rows, columns, depth } = product;
  const left = aligned(gpu, product, leftOf(product), rows, scratch);
  const right = aligned(gpu, product, rightOf(product), columns, scratch);
  const { minTransposedUses } = gpu.tuning;
  const transposes =
    operandDtype(product) === 'float32' &&
    left.columnStride === 1 &&
    right.columnStride === 1 &&
    Math.max(rows, columns) >= minTransposedUses &&
    batch * rows * columns * depth > minTransposedUses ** 3;
  if (!transposes) return [left, right];
  return rows < columns
    ? [transposedCopy(gpu, product, left, rows, scratch), right]
    : [left, transposedCopy(gpu, product, right, columns, scratch)];
}
