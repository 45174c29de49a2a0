import type { Scratch } from './common.js';
import type { ReductionPlan } from './loss.js';
import type { MatrixPlan } from './matrix.js';

/** `out` is the gradient with respect to the factor, or for `cholesky` the matrix. */
export interface FactorGradientPlan<M> extends MatrixPlan<M> {
  factor: M;
  gradOutput: M;
  out: M;
}

/** `rhs`, `gradOutput` and `gradRhs` are `[batch, n, columns]`: nothing broadcasts. */
export interface SolveGradientsPlan<M> extends FactorGradientPlan<M> {
  columns: number;
  rhs: M;
  gradRhs: M;
}

/** One vector to each covariance. The two gradients are given together or not at all. */
export interface MultivariatePlan<M> extends MatrixPlan<M>, ReductionPlan<M> {
  input: M;
  target: M;
  covariance: M;
  jitter: number;
  constant: number;
  loss: M | null;
  grad: M | null;
  gradCovariance: M | null;
}

/**
 * Whole ops that core otherwise composes from several kernels, for a driver with a `faultFormat` whose launches are
 * dear. Each returns `false`, having done nothing, to leave a plan to core.
 */
export interface FusedKernels<M> {
  choleskyBackward(plan: FactorGradientPlan<M>): boolean;
  choleskyInverseBackward(plan: FactorGradientPlan<M>, scratch: Scratch<M>): boolean;
  choleskySolveBackward(plan: SolveGradientsPlan<M>): boolean;
  multivariateGaussianNllLoss(plan: MultivariatePlan<M>): boolean;
}
