import type { MatrixPlan } from './matrix.js';

export interface CholeskyPlan<M> extends MatrixPlan<M> {
  matrix: M;
  jitter: number;
  out: M;
}
