import type { MatrixDtype } from '../dtype.js';

export type Triangle = 'lower' | 'upper' | 'full';

export interface MatmulOperand<M> {
  memory: M;
  /** The product uses the conjugate transpose of what is stored. */
  adjoint: boolean;
  /** The triangle of the stored square matrix that counts. The rest is taken as 0, whatever it holds. */
  triangle: Triangle;
}

/**
 * out[b] = left[b] · right[b], of `[rows, depth]` by `[depth, columns]` after any adjoint.
 * `batch`, `rows` and `columns` are positive; `depth` may be 0, or far larger than the other two.
 */
export interface MatmulPlan<M> {
  dtype: MatrixDtype;
  batch: number;
  rows: number;
  columns: number;
  depth: number;
  left: MatmulOperand<M>;
  right: MatmulOperand<M>;
  /** Adds to `out` instead of replacing it. */
  accumulate: boolean;
  /** The triangle of `out` that will be used. The kernel may leave anything in the rest. */
  needed: Triangle;
  out: M;
}
