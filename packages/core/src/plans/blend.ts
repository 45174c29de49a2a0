import type { MatrixDtype } from '../dtype.js';

/** out[i, j] = direct · input[i, j] + mirrored · conj(input[j, i]). A term with a factor of 0 is skipped. */
export type BlendFactors = readonly [direct: number, mirrored: number];

/**
 * Mixes each `[n, n]` matrix with its adjoint: transposes, masks a triangle, or makes it Hermitian.
 * `batch` and `n` are positive. `out` may be `input` when every `mirrored` is 0.
 */
export interface BlendPlan<M> {
  dtype: MatrixDtype;
  batch: number;
  n: number;
  lower: BlendFactors;
  diagonal: BlendFactors;
  upper: BlendFactors;
  /** `int32`, one a matrix. A matrix whose entry is not 0 becomes all NaN. */
  info: M | null;
  input: M;
  out: M;
}
