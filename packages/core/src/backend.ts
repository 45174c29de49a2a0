/**
 * What a backend is written against. This entry is unstable: it can change in any release.
 * @module
 */
export type { BackendInfo, Driver, Fault, FaultSlot } from './driver.js';
export { BYTES_PER_ELEMENT, DTYPES, computeDtype, isComplex, isHalf, isInteger } from './dtype.js';
export { describe, invalidArgument } from './errors.js';
export type { FactorGradientPlan, FusedKernels, MultivariatePlan, SolveGradientsPlan } from './fused.js';
export { unsupportedKernels } from './kernels.js';
export type { Kernel, KernelName, Kernels, Plans, Scratch, Typed } from './kernels.js';
export { MAX_AXES } from './limits.js';
export type { CholeskyInversePlan } from './ops/cholesky-inverse.js';
export type { CholeskySolvePlan } from './ops/cholesky-solve.js';
export type { CholeskyPlan } from './ops/cholesky.js';
export type { ClassLayout, ClassLossPlan } from './ops/class-loss.js';
export type { CrossEntropyPlan } from './ops/cross-entropy.js';
export type { FocalLossPlan } from './ops/focal-loss.js';
export type { GaussianAxis, GaussianNllLossPlan } from './ops/gaussian-nll-loss.js';
export type { LogSoftmaxBackwardPlan, LogSoftmaxPlan } from './ops/log-softmax.js';
export type { LossPlan, ReductionPlan } from './ops/loss.js';
export type { MatrixPlan } from './ops/matrix.js';
export type { NllLossPlan } from './ops/nll-loss.js';
export type { BlendFactors, BlendPlan } from './primitives/blend.js';
export type { ConvertPlan } from './primitives/convert.js';
export type { GatherAxis, GatherPlan } from './primitives/gather.js';
export type { MatmulOperand, MatmulPlan, Triangle } from './primitives/matmul.js';
export type {
  MultivariateCovarianceGradientPlan,
  MultivariateGradientPlan,
  MultivariateLayout,
  MultivariateLossPlan,
  MultivariateResidualPlan,
} from './primitives/multivariate.js';
export { createBackend, readFactoryOptions } from './runtime/create-backend.js';
