import type { MatrixPlan } from './matrix.js';

/**
 * The triangular solve. `rhs` and `out` are `[batch, n, columns]`. L is the factor, or its adjoint if `upper`, so
 * that A = LLᴴ. A diagonal entry fails if it is not finite, or so near 0 that its reciprocal is not.
 */
export interface CholeskySolvePlan<M> extends MatrixPlan<M> {
  factor: M;
  /** May be 0: the factor is still checked. */
  columns: number;
  /** `'forward'` gives L⁻¹ · rhs, `'adjoint'` L⁻ᴴ · rhs, and `'both'` A⁻¹ · rhs. */
  passes: 'forward' | 'adjoint' | 'both';
  rhs: M;
  /** May be `rhs` itself. */
  out: M;
}
