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
  // Spreading these into each plan would cost microseconds a call.
  const factors = <R extends object>(rest: R) =>
    Object.assign({ dtype, batch, n, upper: false, factor, info: null, fault: null }, rest);
  const vectors = <R extends object>(rest: R) =>
    Object.assign(
      { dtype, groups: batch, n, columns: 1, factor, reduction, normalizer, emptyMean, gradOutput },
      rest,
    );
  const solve = (passes: CholeskySolvePlan<M>['passes'], rhs: M): void =>
    steps.choleskySolve(factors({ passes, columns: 1, rhs, out: solved }));

  steps.covariance(factor);
  steps.cholesky({ dtype, batch, n, upper: false, jitter, matrix: factor, out: factor, info, fault });
  solve('forward', plan.values);
  if (loss !== null) steps.multivariateLoss(vectors({ whitened: solved, constant, loss }));
  if (gradients === null) return;
  solve('adjoint', solved);
  steps.multivariateGradient(vectors({ solved, out: gradients.values }));
  steps.choleskyInverse(factors({ out: factor }));
  steps.contract(factor, solved, gradients);
}
