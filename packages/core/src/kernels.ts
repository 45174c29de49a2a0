import type { Dtype } from './dtype.js';
import type { Fault } from './driver.js';
import type { CholeskyInversePlan } from './ops/cholesky-inverse.js';
import type { CholeskySolvePlan } from './ops/cholesky-solve.js';
import type { CholeskyPlan } from './ops/cholesky.js';
import type { CrossEntropyPlan } from './ops/cross-entropy.js';
import type { FocalLossPlan } from './ops/focal-loss.js';
import type { GaussianNllLossPlan } from './ops/gaussian-nll-loss.js';
import type { LogSoftmaxBackwardPlan, LogSoftmaxPlan } from './ops/log-softmax.js';
import type { NllLossPlan } from './ops/nll-loss.js';
import type { BlendPlan } from './primitives/blend.js';
import type { ConvertPlan } from './primitives/convert.js';
import type { GatherPlan } from './primitives/gather.js';
import type { MatmulPlan } from './primitives/matmul.js';
import type {
  MultivariateCovarianceGradientPlan,
  MultivariateGradientPlan,
  MultivariateLossPlan,
  MultivariateResidualPlan,
} from './primitives/multivariate.js';

/** Memory whose dtype is not fixed by the plan's own. */
export interface Typed<M> {
  readonly memory: M;
  readonly dtype: Dtype;
}

/**
 * Each kernel's plan: flat, validated, dense and row-major. Outputs start with arbitrary contents.
 * Inputs may be the same memory as each other; an output shares memory with an input only where its plan says so.
 */
export interface Plans<M> {
  nllLoss: NllLossPlan<M>;
  crossEntropy: CrossEntropyPlan<M>;
  logSoftmax: LogSoftmaxPlan<M>;
  logSoftmaxBackward: LogSoftmaxBackwardPlan<M>;
  focalLoss: FocalLossPlan<M>;
  gaussianNllLoss: GaussianNllLossPlan<M>;
  cholesky: CholeskyPlan<M>;
  choleskyInverse: CholeskyInversePlan<M>;
  choleskySolve: CholeskySolvePlan<M>;
  convert: ConvertPlan<M>;
  gather: GatherPlan<M>;
  matmul: MatmulPlan<M>;
  blend: BlendPlan<M>;
  multivariateResidual: MultivariateResidualPlan<M>;
  multivariateLoss: MultivariateLossPlan<M>;
  multivariateGradient: MultivariateGradientPlan<M>;
  multivariateCovarianceGradient: MultivariateCovarianceGradientPlan<M>;
}

export type KernelName = keyof Plans<unknown>;

/** Takes pooled memory with arbitrary contents. It goes back to the pool when the op returns. */
export type Scratch<M> = (bytes: number) => M;

/** Returns the first fault if it runs within the call. See `Driver.faultFormat`. */
export type Kernel<M, K extends KernelName> = (plan: Plans<M>[K], scratch: Scratch<M>) => Fault | void;

/** A backend gives every kernel, or says that it has none. */
export type Kernels<M> = { readonly [K in KernelName]: Kernel<M, K> | 'unsupported' };

/** For a partial backend to spread under the kernels that it has. */
export const unsupportedKernels: Readonly<Record<KernelName, 'unsupported'>> = {
  nllLoss: 'unsupported',
  crossEntropy: 'unsupported',
  logSoftmax: 'unsupported',
  logSoftmaxBackward: 'unsupported',
  focalLoss: 'unsupported',
  gaussianNllLoss: 'unsupported',
  cholesky: 'unsupported',
  choleskyInverse: 'unsupported',
  choleskySolve: 'unsupported',
  convert: 'unsupported',
  gather: 'unsupported',
  matmul: 'unsupported',
  blend: 'unsupported',
  multivariateResidual: 'unsupported',
  multivariateLoss: 'unsupported',
  multivariateGradient: 'unsupported',
  multivariateCovarianceGradient: 'unsupported',
};
