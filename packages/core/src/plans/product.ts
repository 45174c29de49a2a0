import type { MatrixDtype } from '../dtype.js';
import type { MatrixView, Triangle } from './matrix.js';

/** For operands of 16 bits, whose terms are summed in `float32`. */
export interface HalfOperands<M> {
  /** Of `left` and `right`. */
  readonly dtype: 'float16' | 'bfloat16';
  /** `out` has that dtype too, and is rounded once. It is then one run of elements from an even offset, and is replaced. */
  readonly narrows: boolean;
  /** One `float32` that multiplies each sum, before it is rounded or added to `out`. */
  readonly scale: M | null;
}

/**
 * out[b] = left[b] · right[b], of `[rows, depth]` by `[depth, columns]`. `batch`, `rows` and `columns` are positive;
 * `depth` may be 0, or far larger than the other two. No stride is negative, and each view has a row or column stride
 * of 1. `out` has a column stride of 1, is not conjugate, and shares no element with the operands.
 */
export interface Product<M> {
  dtype: MatrixDtype;
  /** An extension. `dtype` is `float32`, and every triangle is `'full'`. */
  half?: HalfOperands<M> | null;
  batch: number;
  rows: number;
  columns: number;
  depth: number;
  left: MatrixView<M>;
  right: MatrixView<M>;
  out: MatrixView<M>;
  /** The triangle that counts, of a square view as the product sees it. The rest is taken as 0, whatever it holds. */
  leftTriangle: Triangle;
  rightTriangle: Triangle;
  /** The triangle of `out` that will be used. The kernel may leave anything in the rest. */
  needed: Triangle;
  /** Adds to `out` instead of replacing it. */
  accumulate: boolean;
}

/**
 * A product whose depth is cut into `parts`, where `Driver.partDepth` asks for that. Part p takes the terms from
 * p · `partDepth` on, and goes to matrix p · `batch` + b of `out`. With several parts, `out` is dense, and is
 * neither added to nor narrowed; core sums them afterwards. With one, `partDepth` is at least `depth`.
 */
export interface ProductPlan<M> extends Product<M> {
  parts: number;
  partDepth: number;
}
