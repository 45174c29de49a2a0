import { type CholeskyInverseOps, choleskyInverseOps } from './cholesky-inverse.js';
import { type CholeskySolveOps, choleskySolveOps } from './cholesky-solve.js';
import { type CholeskyOps, choleskyOps } from './cholesky.js';
import { type CrossEntropyOps, crossEntropyOps } from './cross-entropy.js';
import type { Definitions } from './definition.js';
import { type FocalLossOps, focalLossOps } from './focal-loss.js';
import { type GaussianNllLossOps, gaussianNllLossOps } from './gaussian-nll-loss.js';
import { type LogSoftmaxOps, logSoftmaxOps } from './log-softmax.js';
import {
  type MultivariateGaussianNllLossOps,
  multivariateGaussianNllLossOps,
} from './multivariate-gaussian-nll-loss.js';
import { type NllLossOps, nllLossOps } from './nll-loss.js';

/** Every op. They are synchronous: they check, enqueue and return. */
export interface Ops<H>
  extends
    NllLossOps<H>,
    CrossEntropyOps<H>,
    LogSoftmaxOps<H>,
    FocalLossOps<H>,
    GaussianNllLossOps<H>,
    MultivariateGaussianNllLossOps<H>,
    CholeskyOps<H>,
    CholeskyInverseOps<H>,
    CholeskySolveOps<H> {}

export type OpName = keyof Ops<unknown>;

export const OPS: Definitions<Ops<unknown>> = {
  ...nllLossOps,
  ...crossEntropyOps,
  ...logSoftmaxOps,
  ...focalLossOps,
  ...gaussianNllLossOps,
  ...multivariateGaussianNllLossOps,
  ...choleskyOps,
  ...choleskyInverseOps,
  ...choleskySolveOps,
};
