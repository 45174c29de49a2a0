import type { MatrixPlan } from './matrix.js';

/** out[b] = 2 Σᵢ ln |factor[b, i, i]|. A diagonal entry fails as in `CholeskySolvePlan`. */
export interface CholeskyLogDetPlan<M> extends MatrixPlan<M> {
  factor: M;
  /** Real, in the precision of `dtype`. */
  out: M;
}
