import type { CurrentKernelName, CurrentKernels, FusedKernels, PlanExtension } from '@loglik/core/backend';
import type { Memory } from '../device/engine.js';
import type { Launcher } from '../device/launcher.js';
import { binaryCrossEntropy } from './binary-cross-entropy.js';
import { blend } from './blend.js';
import { centre } from './centre.js';
import { cholesky } from './cholesky.js';
import { choleskyInverse } from './cholesky-inverse.js';
import { choleskyLogDet } from './cholesky-log-det.js';
import { choleskySolve } from './cholesky-solve.js';
import { convert } from './convert.js';
import { crossEntropy } from './cross-entropy.js';
import { ctcAlign } from './ctc-align.js';
import { ctcLoss } from './ctc-loss.js';
import { choleskyBackward, choleskyInverseBackward, choleskySolveBackward } from './factor-gradients.js';
import { focalLoss } from './focal-loss.js';
import { gaussianNllLoss } from './gaussian-nll-loss.js';
import { gaussianProcessLoss } from './gaussian-process-loss.js';
import { gram } from './gram.js';
import type { CpuKernel } from './kernel.js';
import { klDivergence } from './kl-divergence.js';
import { kernelMatrix } from './kernel-matrix.js';
import { linearCrossEntropy } from './linear-cross-entropy.js';
import { logSoftmax, logSoftmaxBackward } from './log-softmax.js';
import { logSumExp } from './log-sum-exp.js';
import { mahalanobis } from './mahalanobis.js';
import {
  multivariateLoss,
  multivariateGradient,
  multivariateCovarianceGradient,
  multivariateLanes,
  multivariateLossOfPoints,
} from './multivariate-gaussian-nll-loss.js';
import { nllLoss } from './nll-loss.js';
import { poissonNllLoss } from './poisson-nll-loss.js';
import { product } from './product.js';
import { scaledSum } from './scaled-sum.js';
import { scoreTokens } from './score-tokens.js';
import { softmax } from './softmax.js';
import { stateSpace } from './state-space.js';
import { stridedSum } from './strided-sum.js';
import { sumOfSquares } from './sum-of-squares.js';
import { tokenLabels } from './token-labels.js';

export { partDepth } from './product.js';

export const EXTENSIONS: readonly PlanExtension[] = [
  'logSoftmax.widens',
  'gaussianNllLoss.isLogVariance',
  'product.half',
  'crossEntropy.adjustments',
  'linearCrossEntropy.adjustments',
];

const KERNELS: { [Name in CurrentKernelName]: CpuKernel<Name> } = {
  nllLoss,
  crossEntropy,
  linearCrossEntropy,
  logSoftmax,
  logSoftmaxBackward,
  softmax,
  logSumExp,
  tokenLabels,
  scoreTokens,
  klDivergence,
  ctcLoss,
  ctcAlign,
  focalLoss,
  gaussianNllLoss,
  binaryCrossEntropy,
  poissonNllLoss,
  cholesky,
  choleskyInverse,
  choleskySolve,
  choleskyLogDet,
  multivariateLoss,
  multivariateGradient,
  multivariateCovarianceGradient,
  kernelMatrix,
  gaussianProcessLoss,
  stateSpaceLoss: stateSpace,
  kalmanFilter: stateSpace,
  kalmanSmoother: stateSpace,
  product,
  centre,
  sumOfSquares,
  blend,
  convert,
  stridedSum,
  scaledSum,
};

export function createKernels(launcher: Launcher): CurrentKernels<Memory> {
  const bound = Object.entries(KERNELS).map(([name, kernel]) => [
    name,
    (kernel as CpuKernel<never>).bind(null, launcher),
  ]);
  return Object.fromEntries(bound) as CurrentKernels<Memory>;
}

export function createFused(launcher: Launcher): Partial<FusedKernels<Memory>> {
  return {
    choleskyBackward: choleskyBackward.bind(null, launcher),
    choleskyInverseBackward: choleskyInverseBackward.bind(null, launcher),
    choleskySolveBackward: choleskySolveBackward.bind(null, launcher),
    multivariateGaussianNllLoss: multivariateLanes.bind(null, launcher),
    gram: gram.bind(null, launcher),
    mahalanobis: mahalanobis.bind(null, launcher),
    multivariateLossOfPoints: multivariateLossOfPoints.bind(null, launcher),
  };
}
