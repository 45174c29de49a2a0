import type { MatrixView, Triangle } from '../plans/matrix.js';

/** Every view is made here, with one shape. Spreading one into the next would cost more than a launch. */
function viewOf<M>(
  memory: M,
  offset: number,
  batchStride: number,
  rowStride: number,
  columnStride: number,
  isConjugate: boolean,
): MatrixView<M> {
  return { memory, offset, batchStride, rowStride, columnStride, isConjugate };
}

/** Row-major `[batch, rows, columns]`. */
export function denseView<M>(memory: M, rows: number, columns: number): MatrixView<M> {
  return viewOf(memory, 0, rows * columns, columns, 1, false);
}

/** Whether it is what `denseView` gives. */
export function isDense<M>(view: MatrixView<M>, rows: number, columns: number): boolean {
  const { offset, batchStride, rowStride, columnStride, isConjugate } = view;
  return (
    offset === 0 &&
    batchStride === rows * columns &&
    rowStride === columns &&
    columnStride === 1 &&
    !isConjugate
  );
}

export function transposed<M>(view: MatrixView<M>): MatrixView<M> {
  const { memory, offset, batchStride, rowStride, columnStride, isConjugate } = view;
  return viewOf(memory, offset, batchStride, columnStride, rowStride, isConjugate);
}

export function adjoint<M>(view: MatrixView<M>): MatrixView<M> {
  const { memory, offset, batchStride, rowStride, columnStride, isConjugate } = view;
  return viewOf(memory, offset, batchStride, columnStride, rowStride, !isConjugate);
}

/** The same matrices, from another offset and at another distance from each other. */
export function placed<M>(view: MatrixView<M>, offset: number, batchStride: number): MatrixView<M> {
  return viewOf(view.memory, offset, batchStride, view.rowStride, view.columnStride, view.isConjugate);
}

/** The part from a row and a column on. */
export function submatrix<M>(view: MatrixView<M>, row: number, column: number): MatrixView<M> {
  const { memory, offset, batchStride, rowStride, columnStride, isConjugate } = view;
  const corner = offset + row * rowStride + column * columnStride;
  return viewOf(memory, corner, batchStride, rowStride, columnStride, isConjugate);
}

/** Its `columns` from the last to the first. */
export function columnsReversed<M>(view: MatrixView<M>, columns: number): MatrixView<M> {
  const { memory, offset, batchStride, rowStride, columnStride, isConjugate } = view;
  const last = offset + (columns - 1) * columnStride;
  return viewOf(memory, last, batchStride, rowStride, -columnStride, isConjugate);
}

/** An `[n, n]` view with both axes reversed, which makes an upper triangle a lower one. */
export function reversed<M>(view: MatrixView<M>, n: number): MatrixView<M> {
  const { memory, offset, batchStride, rowStride, columnStride, isConjugate } = view;
  const last = offset + (n - 1) * (rowStride + columnStride);
  return viewOf(memory, last, batchStride, -rowStride, -columnStride, isConjugate);
}

/** A batch of factors as L, whichever triangle is stored. */
export function lowerView<M>({ n, upper }: { n: number; upper: boolean }, memory: M): MatrixView<M> {
  return upper ? viewOf(memory, 0, n * n, 1, n, true) : denseView(memory, n, n);
}

/** What a triangle becomes in the transposed view. */
export function oppositeTriangle(triangle: Triangle): Triangle {
  return triangle === 'full' ? 'full' : triangle === 'lower' ? 'upper' : 'lower';
}
