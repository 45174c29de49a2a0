import type { MatrixDtype } from '../dtype.js';

export interface GatherAxis {
  size: number;
  /** In elements of the input. 0 repeats it. */
  stride: number;
}

/**
 * A strided copy that can sum, for broadcasting and its gradient. `out` is dense over `axes` and not empty. Each
 * element is the sum over `summed` of `input` at the offset that the strides of both lists give: a plain copy when
 * `summed` is empty, and 0 when one of its sizes is 0. Each list has up to `MAX_AXES` axes, the outermost first.
 */
export interface GatherPlan<M> {
  dtype: MatrixDtype;
  axes: readonly GatherAxis[];
  summed: readonly GatherAxis[];
  input: M;
  out: M;
}
