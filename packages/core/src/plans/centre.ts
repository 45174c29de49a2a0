import type { BatchedRows, MatrixView, VectorView } from './matrix.js';

/**
 * out[b, r, i] = x[b, r, i] - mean[b, i], and `weighted` is that times weight[b, r]. A row whose weight is 0 is 0 in
 * both, whatever it holds.
 */
export interface CentrePlan<M> extends BatchedRows<M> {
  /** Given exactly when `weighted` is. */
  weight: VectorView<M> | null;
  /** It has a row or column stride of 1, and fills its memory from offset 0 with no gaps. */
  out: MatrixView<M>;
  /** Laid out as `out`. */
  weighted: M | null;
}
