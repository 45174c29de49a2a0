import { BYTES_PER_ELEMENT } from '../dtype.js';
import type {
  CholeskyInversePlan,
  CholeskyPlan,
  CholeskySolvePlan,
  GaussianProcessGradientMemory,
  GaussianProcessLossPlan,
  MultivariateGradientPlan,
  MultivariateLossPlan,
  Scratch,
} from '../plans/index.js';

/** Only the first two are particular to Gaussian processes. The others are the kernels of those names. */
export interface GaussianProcessSteps<M> {
  /** Fills the lower triangles of `out`, `[batch, n, n]`, with the kernel matrices plus `noise`, without `jitter`. */
  covariance(out: M): void;
  /**
   * Fills the gradients of the kernel and the noise: each is Σ s · (inverse - solved · solvedᵀ) / 2 times the
   * covariance's derivative, over all entries, where s is the process's gradient scale. A failed process's inverse is NaN.
   */
  contract(inverse: M, solved: M, gradients: GaussianProcessGradientMemory<M>): void;
  /** These two get their input as `out`, which keeps a process to one matrix besides their own scratch. */
  cholesky(plan: CholeskyPlan<M>): void;
  choleskyInverse(plan: CholeskyInversePlan<M>): void;
  choleskySolve(plan: CholeskySolvePlan<M>): void;
  multivariateLoss(plan: MultivariateLossPlan<M>): void;
  multivariateGradient(plan: MultivariateGradientPlan<M>): void;
  scratch: Scratch<M>;
}

/** The `gaussianProcessLoss` kernel, for a driver that records its faults on the device. */
export function gaussianProcessSteps<M>(
  steps: GaussianProcessSteps<M>,
  plan: GaussianProcessLossPlan<M>,
): void {
  const { dtype, batch, n, jitter, info, fault, constant, loss, gradients } = plan;
  const { reduction, normalizer, emptyMean, gradOutput } = plan;
  const factor = steps.scratch(batch * n * n * BYTES_PER_ELEMENT[dtype]);
  const solved = steps.scratch(batch * n * BYTES_PER_ELEMENT[dtype]);
  const factors = { dtype, batch, n, upper: false, factor, info: null, fault: null };
  const vectors = {
    dtype,
    groups: batch,
    n,
    columns: 1,
    factor,
    reduction,
    normalizer,
    emptyMean,
    gradOutput,
  };

  steps.covariance(factor);
  steps.cholesky({ dtype, batch, n, upper: false, jitter, matrix: factor, out: factor, info, fault });
  steps.choleskySolve({ ...factors, passes: 'forward', columns: 1, rhs: plan.values, out: solved });
  if (loss !== null) steps.multivariateLoss({ ...vectors, whitened: solved, constant, loss });
  if (gradients === null) return;
  steps.choleskySolve({ ...factors, passes: 'adjoint', columns: 1, rhs: solved, out: solved });
  steps.multivariateGradient({ ...vectors, solved, out: gradients.values });
  steps.choleskyInverse({ ...factors, out: factor });
  steps.contract(factor, solved, gradients);
}
