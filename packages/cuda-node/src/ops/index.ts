import type { FusedKernels, CurrentKernels } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { binaryCrossEntropy } from './binary-cross-entropy.js';
import { blend } from './blend.js';
import { centre } from './centre.js';
import { choleskyInverse, choleskyInverseBackward } from './cholesky-inverse.js';
import { choleskyLogDet } from './cholesky-log-det.js';
import { choleskySolve, choleskySolveBackward } from './cholesky-solve.js';
import { cholesky, choleskyBackward } from './cholesky.js';
import { convert } from './convert.js';
import { crossEntropy } from './cross-entropy.js';
import { ctcAlign } from './ctc-align.js';
import { ctcLoss } from './ctc-loss.js';
import { focalLoss } from './focal-loss.js';
import { gaussianNllLoss } from './gaussian-nll-loss.js';
import { gaussianProcessLoss } from './gaussian-process-loss.js';
import { kernelMatrix } from './kernel-matrix.js';
import { klDivergence } from './kl-divergence.js';
import { linearCrossEntropy } from './linear-cross-entropy.js';
import { logSoftmax, logSoftmaxBackward } from './log-softmax.js';
import { logSumExp } from './log-sum-exp.js';
import {
  multivariateCovarianceGradient,
  multivariateGaussianNllLoss,
  multivariateGradient,
  multivariateLoss,
  multivariateLossOfPoints,
} from './multivariate-gaussian-nll-loss.js';
import { nllLoss } from './nll-loss.js';
import { gram, mahalanobis } from './point-sets.js';
import { poissonNllLoss } from './poisson-nll-loss.js';
import { product } from './product.js';
import { scaledSum } from './scaled-sum.js';
import { scoreTokens } from './score-tokens.js';
import { softmax } from './softmax.js';
import { stateSpace } from './state-space.js';
import { stridedSum } from './strided-sum.js';
import { sumOfSquares } from './sum-of-squares.js';
import { tokenLabels } from './token-labels.js';

export function kernelTable(gpu: Gpu): CurrentKernels<Pointer> {
  return {
    nllLoss: nllLoss.bind(null, gpu),
    crossEntropy: crossEntropy.bind(null, gpu),
    linearCrossEntropy: linearCrossEntropy.bind(null, gpu),
    tokenLabels: tokenLabels.bind(null, gpu),
    scoreTokens: scoreTokens.bind(null, gpu),
    klDivergence: klDivergence.bind(null, gpu),
    ctcLoss: ctcLoss.bind(null, gpu),
    ctcAlign: ctcAlign.bind(null, gpu),
    logSoftmax: logSoftmax.bind(null, gpu),
    logSoftmaxBackward: logSoftmaxBackward.bind(null, gpu),
    softmax: softmax.bind(null, gpu),
    logSumExp: logSumExp.bind(null, gpu),
    focalLoss: focalLoss.bind(null, gpu),
    gaussianNllLoss: gaussianNllLoss.bind(null, gpu),
    binaryCrossEntropy: binaryCrossEntropy.bind(null, gpu),
    poissonNllLoss: poissonNllLoss.bind(null, gpu),
    cholesky: cholesky.bind(null, gpu),
    choleskyInverse: choleskyInverse.bind(null, gpu),
    choleskySolve: choleskySolve.bind(null, gpu),
    choleskyLogDet: choleskyLogDet.bind(null, gpu),
    multivariateLoss: multivariateLoss.bind(null, gpu),
    multivariateGradient: multivariateGradient.bind(null, gpu),
    multivariateCovarianceGradient: multivariateCovarianceGradient.bind(null, gpu),
    kernelMatrix: kernelMatrix.bind(null, gpu),
    gaussianProcessLoss: gaussianProcessLoss.bind(null, gpu),
    stateSpaceLoss: stateSpace.bind(null, gpu),
    kalmanFilter: stateSpace.bind(null, gpu),
    kalmanSmoother: stateSpace.bind(null, gpu),
    product: product.bind(null, gpu),
    blend: blend.bind(null, gpu),
    centre: centre.bind(null, gpu),
    sumOfSquares: sumOfSquares.bind(null, gpu),
    convert: convert.bind(null, gpu),
    stridedSum: stridedSum.bind(null, gpu),
    scaledSum: scaledSum.bind(null, gpu),
  };
}

/** Fewer launches than core composes: one, for small matrices. */
export function fusedTable(gpu: Gpu): FusedKernels<Pointer> {
  return {
    choleskyBackward: choleskyBackward.bind(null, gpu),
    choleskyInverseBackward: choleskyInverseBackward.bind(null, gpu),
    choleskySolveBackward: choleskySolveBackward.bind(null, gpu),
    multivariateGaussianNllLoss: multivariateGaussianNllLoss.bind(null, gpu),
    gram: gram.bind(null, gpu),
    mahalanobis: mahalanobis.bind(null, gpu),
    multivariateLossOfPoints: multivariateLossOfPoints.bind(null, gpu),
  };
}
