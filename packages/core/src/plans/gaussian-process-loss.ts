import type { FaultSlot } from './common.js';
import type { KernelTree } from './kernel-matrix.js';
import type { ReductionPlan } from './loss.js';

export interface GaussianProcessGradientMemory<M> {
  /** `[batch, n]`. */
  values: M;
  /** One for each of the kernel's parameters, summed over the batch. */
  kernel: M;
  /** `[batch, n]` if the noise is per point, and otherwise one number, summed over them all. */
  noise: M;
}

/**
 * `batch` processes of `n` points; both counts are positive. With C their kernel matrix plus the diagonal terms, each
 * costs (ln det C + valuesᵀC⁻¹values) / 2 + `constant`, and the mean's divisor is `batch`. A process fails as `cholesky`
 * does. Its results are then NaN whatever the divisor, and so are the sums that it is part of.
 */
export interface GaussianProcessLossPlan<M> extends ReductionPlan<M> {
  dtype: 'float32' | 'float64';
  batch: number;
  n: number;
  /** The length of a point. It may be 0. */
  features: number;
  values: M;
  points: M;
  kernel: KernelTree<M>;
  /** Added to the diagonal: `[batch, n]` if `isNoisePerPoint`, and otherwise one number, or `null` for none. */
  noise: M | null;
  isNoisePerPoint: boolean;
  /** Added to the diagonal too. It includes a noise that came as a plain number. */
  jitter: number;
  constant: number;
  loss: M | null;
  gradients: GaussianProcessGradientMemory<M> | null;
  info: M | null;
  fault: FaultSlot<M> | null;
}
