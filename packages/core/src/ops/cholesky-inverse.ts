import type { MatrixPlan } from './matrix.js';

export interface CholeskyInversePlan<M> extends MatrixPlan<M> {
  factor: M;
  out: M;
}
