import type { Fault, Scratch } from './common.js';
import type { ReductionPlan } from './loss.js';
import type { BatchedRows, MatrixPlan, VectorView } from './matrix.js';
import type { MultivariateLossPlan } from './multivariate-gaussian-nll-loss.js';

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

/** out[b] = Σᵣ weight[b, r] · d dᵀ, with d = x[b, r] - mean[b], exactly symmetric. A row whose weight is 0 is skipped. */
export interface GramPlan<M> extends BatchedRows<M> {
  weight: VectorView<M> | null;
  out: M;
}

/** out[b, r] = |L⁻¹ (x[b, r] - mean[b])|². Core has checked the factors, and a failed one gives NaN. */
export interface MahalanobisPlan<M> extends BatchedRows<M> {
  upper: boolean;
  /** One for all the batch if `sharesFactor`, and otherwise one each. */
  factor: M;
  sharesFactor: boolean;
  out: M;
}

/** `multivariateLoss` of the points' differences from their means. Each set is a group, and has more than one point. */
export interface PointsLossPlan<M> extends Omit<MultivariateLossPlan<M>, 'whitened'> {
  /** Has the same sizes and factors. */
  distances: Omit<MahalanobisPlan<M>, 'out'>;
}

/**
 * Whole ops that core otherwise composes from several kernels. Each returns `false`, having done nothing, to leave a
 * plan to core. A driver with no `faultFormat` returns a fault in place of `true`.
 */
export interface FusedKernels<M> {
  choleskyBackward(plan: FactorGradientPlan<M>, scratch: Scratch<M>): boolean;
  choleskyInverseBackward(plan: FactorGradientPlan<M>, scratch: Scratch<M>): boolean | Fault;
  choleskySolveBackward(plan: SolveGradientsPlan<M>, scratch: Scratch<M>): boolean | Fault;
  multivariateGaussianNllLoss(plan: MultivariatePlan<M>, scratch: Scratch<M>): boolean | Fault;
  gram?(plan: GramPlan<M>, scratch: Scratch<M>): boolean;
  mahalanobis?(plan: MahalanobisPlan<M>, scratch: Scratch<M>): boolean;
  multivariateLossOfPoints?(plan: PointsLossPlan<M>, scratch: Scratch<M>): boolean;
}
