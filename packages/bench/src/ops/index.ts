import type { TimedMethod, TimedOp } from '../timed-op.js';
import type { Workload } from '../workload.js';
import { binaryCrossEntropy } from './binary-cross-entropy.js';
import { choleskyInverse } from './cholesky-inverse.js';
import { choleskySolve } from './cholesky-solve.js';
import { cholesky } from './cholesky.js';
import { crossEntropy } from './cross-entropy.js';
import { focalLoss } from './focal-loss.js';
import { gaussianNllLoss } from './gaussian-nll-loss.js';
import { logSoftmax } from './log-softmax.js';
import { logSumExp } from './log-sum-exp.js';
import { multivariateGaussianNllLoss } from './multivariate-gaussian-nll-loss.js';
import { nllLoss } from './nll-loss.js';
import { poissonNllLoss } from './poisson-nll-loss.js';
import { softmax } from './softmax.js';

/** In the order of the reports. */
export const OPS: readonly TimedOp[] = [
  nllLoss,
  crossEntropy,
  softmax,
  logSoftmax,
  logSumExp,
  focalLoss,
  binaryCrossEntropy,
  poissonNllLoss,
  gaussianNllLoss,
  cholesky,
  choleskyInverse,
  choleskySolve,
  multivariateGaussianNllLoss,
];

export function opOf({ op: method }: Pick<Workload, 'op'>): TimedOp {
  const op = OPS.find(({ methods }) => Object.hasOwn(methods, method));
  if (op) return op;
  const known = OPS.flatMap(({ methods }) => Object.keys(methods));
  throw new Error(`"${method}" is not timed. These are: ${known.join(', ')}`);
}

export const methodOf = (workload: Pick<Workload, 'op'>): TimedMethod => opOf(workload).methods[workload.op]!;
