import type { CurrentKernels, FusedKernels, Scratch } from '@loglik/core/backend';
import type { Launcher } from '../device/launcher.js';
import type { Memory } from '../device/memory.js';
import { binaryCrossEntropy } from './binary-cross-entropy.js';
import { blend } from './blend.js';
import { centre } from './centre.js';
import { choleskyInverse } from './cholesky-inverse.js';
import { choleskyLogDet } from './cholesky-log-det.js';
import { choleskySolve } from './cholesky-solve.js';
import { cholesky } from './cholesky.js';
import { gpuFor, type Gpu } from './context.js';
import { choleskyBackward, choleskyInverseBackward, choleskySolveBackward } from './column-teams.js';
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
  multivariateGradient,
  multivariateLoss,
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

function launching(launcher: Launcher) {
  return <Plan, Result>(kernel: (gpu: Gpu, plan: Plan) => Result) =>
    (plan: Plan, scratch: Scratch<Memory>): Result =>
      kernel(gpuFor(launcher, scratch), plan);
}

export function createFused(launcher: Launcher): Partial<FusedKernels<Memory>> {
  const on = launching(launcher);
  return {
    choleskyBackward: on(choleskyBackward),
    choleskyInverseBackward: on(choleskyInverseBackward),
    choleskySolveBackward: on(choleskySolveBackward),
  };
}

export function createKernels(launcher: Launcher): CurrentKernels<Memory> {
  const on = launching(launcher);
  return {
    binaryCrossEntropy: on(binaryCrossEntropy),
    blend: on(blend),
    centre: on(centre),
    cholesky: on(cholesky),
    choleskyInverse: on(choleskyInverse),
    choleskyLogDet: on(choleskyLogDet),
    choleskySolve: on(choleskySolve),
    convert: on(convert),
    crossEntropy: on(crossEntropy),
    ctcAlign: on(ctcAlign),
    ctcLoss: on(ctcLoss),
    focalLoss: on(focalLoss),
    gaussianNllLoss: on(gaussianNllLoss),
    gaussianProcessLoss: on(gaussianProcessLoss),
    kalmanFilter: on(stateSpace),
    kalmanSmoother: on(stateSpace),
    kernelMatrix: on(kernelMatrix),
    klDivergence: on(klDivergence),
    linearCrossEntropy: on(linearCrossEntropy),
    logSoftmax: on(logSoftmax),
    logSoftmaxBackward: on(logSoftmaxBackward),
    logSumExp: on(logSumExp),
    multivariateCovarianceGradient: on(multivariateCovarianceGradient),
    multivariateGradient: on(multivariateGradient),
    multivariateLoss: on(multivariateLoss),
    nllLoss: on(nllLoss),
    poissonNllLoss: on(poissonNllLoss),
    product: on(product),
    scaledSum: on(scaledSum),
    scoreTokens: on(scoreTokens),
    softmax: on(softmax),
    stateSpaceLoss: on(stateSpace),
    stridedSum: on(stridedSum),
    sumOfSquares: on(sumOfSquares),
    tokenLabels: on(tokenLabels),
  };
}
