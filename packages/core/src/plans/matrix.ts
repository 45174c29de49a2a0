import type { MatrixDtype } from '../dtype.js';
import type { FaultSlot } from './common.js';

export type Triangle = 'lower' | 'upper' | 'full';

/** A batch of matrices within some memory. The offset and strides count elements. */
export interface MatrixView<M> {
  readonly memory: M;
  readonly offset: number;
  /** 0 gives every matrix of the batch the same elements. */
  readonly batchStride: number;
  readonly rowStride: number;
  readonly columnStride: number;
  /** Each element is the conjugate of what is stored. It means nothing for a real dtype. */
  readonly isConjugate: boolean;
}

/** A batch of vectors within some memory, each with a stride of 1. */
export type VectorView<M> = Pick<MatrixView<M>, 'memory' | 'offset' | 'batchStride'>;

/** `batch` sets of `rows` points of length `n`, each set about its own mean. All three counts are positive. */
export interface BatchedRows<M> {
  dtype: 'float32' | 'float64';
  batch: number;
  rows: number;
  n: number;
  /** It has a row stride of `n` and a column stride of 1. */
  x: MatrixView<M>;
  mean: VectorView<M> | null;
}

/**
 * `batch` matrices of `[n, n]`; both counts are positive. A matrix that fails is a fault, and all of its output is
 * NaN, the unused triangle and imaginary parts included. The other matrices are finished regardless.
 */
export interface MatrixPlan<M> {
  dtype: MatrixDtype;
  batch: number;
  n: number;
  upper: boolean;
  /** An output: `int32`, one a matrix, 0 or the 1-based place of the failure. */
  info: M | null;
  /** `null` also when failures are not to be recorded. */
  fault: FaultSlot<M> | null;
}
