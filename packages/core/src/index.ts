export type { Backend, BackendOptions, MemoryUsage, TensorOptions, WrapSource } from './assembly/backend.js';
export type { HostArray, NestedArray, Operand, TypedArray } from './api/operand.js';
export type { NestedNumbers, Owned, Tensor } from './api/tensor.js';
export type { BackendInfo } from './driver.js';
export type {
  ArrayOf,
  ComplexDtype,
  Dtype,
  FloatDtype,
  IntegerDtype,
  MatrixDtype,
  RealDtype,
} from './dtype.js';
export { type ErrorCode, LoglikError } from './errors.js';
export type { BinaryCrossEntropyOptions } from './ops/binary-cross-entropy.js';
export type { CholeskySolveGradients } from './ops/cholesky-solve.js';
export type { CholeskyOptions } from './ops/cholesky.js';
export type { AxisOption, ClassLossOptions, ClassLossResult } from './ops/class-loss.js';
export type { CrossEntropyOptions } from './ops/cross-entropy.js';
export type { CtcAlignResult } from './ops/ctc-align.js';
export type { CtcLossOptions } from './ops/ctc-loss.js';
export type { FocalLossOptions, FocalLossResult } from './ops/focal-loss.js';
export type {
  GaussianGradients,
  GaussianNllLossOptions,
  GaussianNllLossResult,
} from './ops/gaussian-nll-loss.js';
export type {
  GaussianProcessGradients,
  GaussianProcessLossOptions,
  GaussianProcessLossResult,
} from './ops/gaussian-process-loss.js';
export type { GramOptions } from './ops/gram.js';
export type { OpName } from './ops/index.js';
export type { KalmanFilterResult } from './ops/kalman-filter.js';
export type { KlDivergenceOptions } from './ops/kl-divergence.js';
export type { GaussianProcessKernel, GaussianProcessLeaf } from './ops/kernel-tree.js';
export type {
  LinearCrossEntropyOptions,
  LinearCrossEntropyResult,
  LinearGradients,
} from './ops/linear-cross-entropy.js';
export type { LossOptions, WithGradOptions } from './ops/loss.js';
export type { MahalanobisOptions } from './ops/mahalanobis.js';
export type { MatmulOptions } from './ops/matmul.js';
export type { FactorOptions, FailureOptions } from './ops/matrix.js';
export type {
  MultivariateGaussianGradients,
  MultivariateGaussianNllLossOptions,
  MultivariateGaussianNllLossResult,
} from './ops/multivariate-gaussian-nll-loss.js';
export type { PoissonNllLossOptions } from './ops/poisson-nll-loss.js';
export type { LossResult, OutOption, OutsOption } from './ops/results.js';
export type { ScoreTokensOptions, TokenScores } from './ops/score-tokens.js';
export type { SoftmaxOptions } from './ops/softmax.js';
export type { StateEstimates } from './ops/state-estimates.js';
export type {
  StateSpaceGradients,
  StateSpaceLossOptions,
  StateSpaceLossResult,
} from './ops/state-space-loss.js';
export type { StateSpaceModel } from './ops/state-space-model.js';
export type { TranscriptOptions } from './ops/transcripts.js';
export type { TriangularSolveOptions } from './ops/triangular-solve.js';
export type { Reduction } from './plans/index.js';
