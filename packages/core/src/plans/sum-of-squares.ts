import type { MatrixView, VectorView } from './matrix.js';

/** out[b, r] = Σᵢ input[b, r, i]². All three counts are positive. */
export interface SumOfSquaresPlan<M> {
  dtype: 'float32' | 'float64';
  batch: number;
  rows: number;
  n: number;
  /** It has a row stride of 1. */
  input: MatrixView<M>;
  out: VectorView<M>;
}
