import type { MatrixPlan } from './matrix.js';

/** A diagonal entry fails if it is not finite, or so near 0 that its reciprocal is not. */
export interface CholeskyInversePlan<M> extends MatrixPlan<M> {
  factor: M;
  out: M;
}
