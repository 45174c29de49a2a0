import type { TimedMethod, TimedOp } from '../timed-op.js';
import type { Workload } from '../workload.js';
import { binaryCrossEntropy } from './binary-cross-entropy.js';
import { choleskyInverse } from './cholesky-inverse.js';
import { choleskyLogDet } from './cholesky-log-det.js';
import { choleskySolve } from './cholesky-solve.js';
import { cholesky } from './cholesky.js';
import { crossEntropy } from './cross-entropy.js';
import { ctcAlign } from './ctc-align.js';
import { ctcLoss } from './ctc-loss.js';
import { focalLoss } from './focal-loss.js';
import { gaussianNllLoss } from './gaussian-nll-loss.js';
import { gaussianProcessLoss } from './gaussian-process-loss.js';
import { gram } from './gram.js';
import { kalmanFilter } from './kalman-filter.js';
import { kalmanSmoother } from './kalman-smoother.js';
import { kernelMatrix } from './kernel-matrix.js';
import { klDivergence } from './kl-divergence.js';
import { linearCrossEntropy } from './linear-cross-entropy.js';
import { logSoftmax } from './log-softmax.js';
import { logSumExp } from './log-sum-exp.js';
import { mahalanobis } from './mahalanobis.js';
import { matmul } from './matmul.js';
import { multivariateGaussianNllLoss } from './multivariate-gaussian-nll-loss.js';
import { nllLoss } from './nll-loss.js';
import { poissonNllLoss } from './poisson-nll-loss.js';
import { scoreTokens } from './score-tokens.js';
import { softmax } from './softmax.js';
import { stateSpaceLoss } from './state-space-loss.js';
import { triangularSolve } from './triangular-solve.js';

/** In the order of the reports. */
export const OPS: readonly TimedOp[] = [
  nllLoss,
  crossEntropy,
  linearCrossEntropy,
  softmax,
  logSoftmax,
  logSumExp,
  scoreTokens,
  klDivergence,
  ctcLoss,
  ctcAlign,
  focalLoss,
  binaryCrossEntropy,
  poissonNllLoss,
  gaussianNllLoss,
  matmul,
  cholesky,
  choleskyInverse,
  choleskySolve,
  triangularSolve,
  choleskyLogDet,
  multivariateGaussianNllLoss,
  mahalanobis,
  gram,
  kernelMatrix,
  gaussianProcessLoss,
  stateSpaceLoss,
  kalmanFilter,
  kalmanSmoother,
];

export function opOf({ op: method }: Pick<Workload, 'op'>): TimedOp {
  const op = OPS.find(({ methods }) => Object.hasOwn(methods, method));
  if (op) return op;
  const known = OPS.flatMap(({ methods }) => Object.keys(methods));
  throw new Error(`"${method}" is not timed. These are: ${known.join(', ')}`);
}

export const methodOf = (workload: Pick<Workload, 'op'>): TimedMethod => opOf(workload).methods[workload.op]!;
