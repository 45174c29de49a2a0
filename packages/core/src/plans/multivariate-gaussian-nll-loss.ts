import type { ReductionPlan } from './loss.js';

/**
 * The elementwise steps around the factor and the solves of the multivariate loss. There are `groups` covariances
 * of `[n, n]`, each with `columns` vectors. Any of the three may be 0. Both counts pass 1 only for a driver with `scaledSum`.
 * The caller's vectors are `[groups, columns, n]`, and the solves' are `[groups, n, columns]`.
 */
export interface MultivariateLayout {
  dtype: 'float32' | 'float64';
  groups: number;
  n: number;
  columns: number;
}

/**
 * A vector costs Σᵢ ln factor[g, i, i] + Σᵢ whitened[g, i, c]² / 2 + `constant`.
 * The mean's divisor is `groups · columns`. `gradOutput` is not used. A failed covariance, whose factor is NaN, makes
 * the loss NaN whatever the divisor; so too its gradients in the two plans below.
 */
export interface MultivariateLossPlan<M> extends MultivariateLayout, ReductionPlan<M> {
  factor: M;
  whitened: M;
  constant: number;
  loss: M;
}

/** out[g, c, i] = s · solved[g, i, c], where s is the vector's gradient scale. Never empty. */
export interface MultivariateGradientPlan<M> extends MultivariateLayout, ReductionPlan<M> {
  factor: M;
  solved: M;
  out: M;
}

/**
 * `out` holds each covariance's inverse, and becomes (S · inverse - outer) / 2, exactly symmetric, where S is the
 * sum of its vectors' gradient scales. It is all 0 when the mean's divisor is 0. `groups` and `n` are positive.
 */
export interface MultivariateCovarianceGradientPlan<M> extends MultivariateLayout, ReductionPlan<M> {
  /** Σ s · aaᵀ, in the lower triangle alone. `null` when `columns` is 1: the kernel then forms it from `solved`. */
  outer: M | null;
  solved: M;
  out: M;
}
