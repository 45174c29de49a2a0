import type { MatrixDtype } from '../dtype.js';

export interface StridedAxis {
  size: number;
  /** In elements of the input. 0 repeats it. */
  stride: number;
}

/**
 * The sum over axes, which also copies and broadcasts. `out` is dense over `axes`, of which there is at least one, and
 * is not empty. Each element is the sum over `summed` of `input` at the offset that the strides of both lists give: a
 * plain copy when `summed` is empty, and 0 when one of its sizes is 0. Each list has up to `MAX_AXES` axes, the
 * outermost first.
 */
export interface StridedSumPlan<M> {
  dtype: MatrixDtype;
  axes: readonly StridedAxis[];
  summed: readonly StridedAxis[];
  /** Adds to `out` instead of replacing it. */
  accumulate: boolean;
  input: M;
  out: M;
}
