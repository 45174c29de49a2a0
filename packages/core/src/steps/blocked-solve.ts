import type { MatrixView } from '../plans/matrix.js';
import { adjoint, submatrix } from '../views/matrix-view.js';

/** The two launches from which a triangular solve of any order is made. */
export interface PanelSteps<M> {
  /** How many rows `substitute` is given, give or take a quarter. */
  readonly panelRows: number;
  /** x = L⁻¹x or L⁻ᴴx in place, for a lower triangle of `[order, order]` and x of `[order, columns]`. */
  substitute(
    pass: 'forward' | 'adjoint',
    lower: MatrixView<M>,
    x: MatrixView<M>,
    order: number,
    columns: number,
  ): void;
  /** out -= left · right, of `[rows, depth]` by `[depth, columns]`. `rows` is positive. */
  subtractProduct(
    left: MatrixView<M>,
    right: MatrixView<M>,
    out: MatrixView<M>,
    rows: number,
    columns: number,
    depth: number,
  ): void;
}

/** The first row of each panel, and the row after its last. A few rows at the end join the panel before them. */
function panelsOf(n: number, panelRows: number): [start: number, end: number][] {
  const count = Math.max(Math.ceil((n - panelRows / 4) / panelRows), 1);
  return Array.from({ length: count }, (_, at) => [
    at * panelRows,
    at + 1 < count ? (at + 1) * panelRows : n,
  ]);
}

/** x = L⁻¹x, a panel at a time. In the first `rows` rows, only the first `columnsOf(rows)` columns are not 0. */
export function solveForward<M>(
  steps: PanelSteps<M>,
  n: number,
  lower: MatrixView<M>,
  x: MatrixView<M>,
  columnsOf: (rows: number) => number,
): void {
  for (const [start, end] of panelsOf(n, steps.panelRows)) {
    const [order, columns, solved] = [end - start, columnsOf(end), submatrix(x, start, 0)];
    steps.substitute('forward', submatrix(lower, start, start), solved, order, columns);
    if (end === n) return;
    steps.subtractProduct(
      submatrix(lower, end, start),
      solved,
      submatrix(x, end, 0),
      n - end,
      columns,
      order,
    );
  }
}

/** x = L⁻ᴴx, from the last panel up. */
export function solveAdjoint<M>(
  steps: PanelSteps<M>,
  n: number,
  lower: MatrixView<M>,
  x: MatrixView<M>,
  columns: number,
): void {
  for (const [start, end] of panelsOf(n, steps.panelRows).reverse()) {
    const [order, solved] = [end - start, submatrix(x, start, 0)];
    steps.substitute('adjoint', submatrix(lower, start, start), solved, order, columns);
    if (start === 0) return;
    steps.subtractProduct(adjoint(submatrix(lower, start, 0)), solved, x, start, columns, order);
  }
}
