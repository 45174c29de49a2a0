import type { FaultSlot } from '../driver.js';
import type { MatrixDtype } from '../dtype.js';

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
