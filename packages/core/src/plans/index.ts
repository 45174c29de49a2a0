import type { BinaryCrossEntropyPlan } from './binary-cross-entropy.js';
import type { BlendPlan } from './blend.js';
import type { CentrePlan } from './centre.js';
import type { CholeskyInversePlan } from './cholesky-inverse.js';
import type { CholeskyLogDetPlan } from './cholesky-log-det.js';
import type { CholeskySolvePlan } from './cholesky-solve.js';
import type { CholeskyPlan } from './cholesky.js';
import type { Fault, Scratch } from './common.js';
import type { ConvertPlan } from './convert.js';
import type { CrossEntropyPlan } from './cross-entropy.js';
import type { CtcAlignPlan } from './ctc-align.js';
import type { CtcLossPlan } from './ctc-loss.js';
import type { FocalLossPlan } from './focal-loss.js';
import type { GaussianNllLossPlan } from './gaussian-nll-loss.js';
import type { KlDivergencePlan } from './kl-divergence.js';
import type { GaussianProcessLossPlan } from './gaussian-process-loss.js';
import type { KernelMatrixPlan } from './kernel-matrix.js';
import type { LinearCrossEntropyPlan } from './linear-cross-entropy.js';
import type { LogSoftmaxBackwardPlan, LogSoftmaxPlan } from './log-softmax.js';
import type { LogSumExpPlan } from './log-sum-exp.js';
import type {
  MultivariateCovarianceGradientPlan,
  MultivariateGradientPlan,
  MultivariateLossPlan,
} from './multivariate-gaussian-nll-loss.js';
import type { NllLossPlan } from './nll-loss.js';
import type { PoissonNllLossPlan } from './poisson-nll-loss.js';
import type { ProductPlan } from './product.js';
import type { ScaledSumPlan } from './scaled-sum.js';
import type { ScoreTokensPlan } from './score-tokens.js';
import type { SoftmaxPlan } from './softmax.js';
import type { KalmanFilterPlan, KalmanSmootherPlan, StateSpaceLossPlan } from './state-space.js';
import type { StridedSumPlan } from './strided-sum.js';
import type { SumOfSquaresPlan } from './sum-of-squares.js';
import type { GatherPlan, MatmulPlan, MultivariateResidualPlan } from './superseded.js';
import type { TokenLabelsPlan } from './token-labels.js';

export type * from './binary-cross-entropy.js';
export type * from './blend.js';
export type * from './centre.js';
export type * from './cholesky.js';
export type * from './cholesky-inverse.js';
export type * from './cholesky-log-det.js';
export type * from './cholesky-solve.js';
export type * from './class-loss.js';
export type * from './common.js';
export type * from './convert.js';
export type * from './cross-entropy.js';
export type * from './ctc-align.js';
export type * from './ctc-loss.js';
export type * from './elementwise-loss.js';
export type * from './focal-loss.js';
export type * from './fused.js';
export type * from './gaussian-nll-loss.js';
export type * from './kl-divergence.js';
export type * from './gaussian-process-loss.js';
export type * from './kernel-matrix.js';
export type * from './linear-cross-entropy.js';
export type * from './log-softmax.js';
export type * from './log-sum-exp.js';
export type * from './logit-scale.js';
export type * from './loss.js';
export type * from './matrix.js';
export type * from './multivariate-gaussian-nll-loss.js';
export type * from './nll-loss.js';
export type * from './poisson-nll-loss.js';
export type * from './product.js';
export type * from './scaled-sum.js';
export type * from './score-tokens.js';
export type * from './softmax.js';
export type * from './state-space.js';
export type * from './strided-sum.js';
export type * from './sum-of-squares.js';
export type * from './superseded.js';
export type * from './token-labels.js';
export type * from './transcripts.js';

/** The kernels that a driver must name, if only as `'unsupported'`. This list never grows: add to `AllPlans`. */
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

/**
 * Each kernel's plan: flat, validated, and dense and row-major unless it has views. Outputs start with arbitrary
 * contents. Inputs may be the same memory as each other; an output shares memory with an input only where its plan
 * says so.
 */
export interface AllPlans<M> extends Plans<M> {
  product: ProductPlan<M>;
  stridedSum: StridedSumPlan<M>;
  scaledSum: ScaledSumPlan<M>;
  centre: CentrePlan<M>;
  sumOfSquares: SumOfSquaresPlan<M>;
  choleskyLogDet: CholeskyLogDetPlan<M>;
  kernelMatrix: KernelMatrixPlan<M>;
  gaussianProcessLoss: GaussianProcessLossPlan<M>;
  stateSpaceLoss: StateSpaceLossPlan<M>;
  kalmanFilter: KalmanFilterPlan<M>;
  kalmanSmoother: KalmanSmootherPlan<M>;
  linearCrossEntropy: LinearCrossEntropyPlan<M>;
  tokenLabels: TokenLabelsPlan<M>;
  scoreTokens: ScoreTokensPlan<M>;
  klDivergence: KlDivergencePlan<M>;
  ctcLoss: CtcLossPlan<M>;
  ctcAlign: CtcAlignPlan<M>;
  softmax: SoftmaxPlan<M>;
  logSumExp: LogSumExpPlan<M>;
  binaryCrossEntropy: BinaryCrossEntropyPlan<M>;
  poissonNllLoss: PoissonNllLossPlan<M>;
}

export type KernelName = keyof Plans<unknown>;
export type AnyKernelName = keyof AllPlans<unknown>;

/** Returns the first fault if it runs within the call. See `Driver.faultFormat`. */
export type Kernel<M, K extends AnyKernelName> = (plan: AllPlans<M>[K], scratch: Scratch<M>) => Fault | void;

/** A kernel that is left out, or is `'unsupported'`, makes the ops that need it `UNSUPPORTED`. */
export type Kernels<M> = { readonly [K in KernelName]: Kernel<M, K> | 'unsupported' } & {
  readonly [K in Exclude<AnyKernelName, KernelName>]?: Kernel<M, K> | 'unsupported';
};

export type CurrentKernelName = Exclude<AnyKernelName, 'gather' | 'matmul' | 'multivariateResidual'>;

/** What a backend needs to run every op. It grows with the library, so only a backend in step with core should use it. */
export type CurrentKernels<M> = { readonly [K in CurrentKernelName]: Kernel<M, K> };

/** @deprecated It is `CurrentKernels`. */
export type GpuKernels<M> = CurrentKernels<M>;

/** An optional field of a plan, as `kernel.field`. A kernel gets it set only if its driver lists it. */
export type PlanExtension =
  | 'logSoftmax.widens'
  | 'gaussianNllLoss.isLogVariance'
  | 'product.half'
  | 'crossEntropy.adjustments'
  | 'linearCrossEntropy.adjustments';
