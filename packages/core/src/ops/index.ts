import { type BinaryCrossEntropyOps, binaryCrossEntropyOps } from './binary-cross-entropy.js';
import { type CholeskyInverseOps, choleskyInverseOps } from './cholesky-inverse.js';
import { type CholeskyLogDetOps, choleskyLogDetOps } from './cholesky-log-det.js';
import { type CholeskySolveOps, choleskySolveOps } from './cholesky-solve.js';
import { type CholeskyOps, choleskyOps } from './cholesky.js';
import { type CrossEntropyOps, crossEntropyOps } from './cross-entropy.js';
import { type CtcAlignOps, ctcAlignOps } from './ctc-align.js';
import { type CtcLossOps, ctcLossOps } from './ctc-loss.js';
import type { Definitions, Derivative } from './definition.js';
import { type FocalLossOps, focalLossOps } from './focal-loss.js';
import { type GaussianNllLossOps, gaussianNllLossOps } from './gaussian-nll-loss.js';
import { type GaussianProcessLossOps, gaussianProcessLossOps } from './gaussian-process-loss.js';
import { type GramOps, gramOps } from './gram.js';
import { type KalmanFilterOps, kalmanFilterOps } from './kalman-filter.js';
import { type KalmanSmootherOps, kalmanSmootherOps } from './kalman-smoother.js';
import { type KlDivergenceOps, klDivergenceOps } from './kl-divergence.js';
import { type KernelMatrixOps, kernelMatrixOps } from './kernel-matrix.js';
import { type LinearCrossEntropyOps, linearCrossEntropyOps } from './linear-cross-entropy.js';
import { type LogSoftmaxOps, logSoftmaxOps } from './log-softmax.js';
import { type LogSumExpOps, logSumExpOps } from './log-sum-exp.js';
import { type MahalanobisOps, mahalanobisOps } from './mahalanobis.js';
import { type MatmulOps, matmulOps } from './matmul.js';
import {
  type MultivariateGaussianNllLossOps,
  multivariateGaussianNllLossOps,
} from './multivariate-gaussian-nll-loss.js';
import { type NllLossOps, nllLossOps } from './nll-loss.js';
import { type PoissonNllLossOps, poissonNllLossOps } from './poisson-nll-loss.js';
import { type ScoreTokensOps, scoreTokensOps } from './score-tokens.js';
import { type SoftmaxOps, softmaxOps } from './softmax.js';
import { type StateSpaceLossOps, stateSpaceLossOps } from './state-space-loss.js';
import { type TriangularSolveOps, triangularSolveOps } from './triangular-solve.js';

/** Every op. They are synchronous: they check, enqueue and return. */
export interface Ops<H>
  extends
    NllLossOps<H>,
    CrossEntropyOps<H>,
    LogSoftmaxOps<H>,
    SoftmaxOps<H>,
    LogSumExpOps<H>,
    ScoreTokensOps<H>,
    KlDivergenceOps<H>,
    FocalLossOps<H>,
    BinaryCrossEntropyOps<H>,
    PoissonNllLossOps<H>,
    CtcLossOps<H>,
    CtcAlignOps<H>,
    GaussianNllLossOps<H>,
    MultivariateGaussianNllLossOps<H>,
    GaussianProcessLossOps<H>,
    KernelMatrixOps<H>,
    StateSpaceLossOps<H>,
    KalmanFilterOps<H>,
    KalmanSmootherOps<H>,
    CholeskyOps<H>,
    CholeskyInverseOps<H>,
    CholeskySolveOps<H>,
    LinearCrossEntropyOps<H>,
    CholeskyLogDetOps<H>,
    TriangularSolveOps<H>,
    MatmulOps<H>,
    GramOps<H>,
    MahalanobisOps<H> {}

export type OpName = keyof Ops<unknown>;

export const OPS: Definitions<Ops<unknown>> = {
  ...nllLossOps,
  ...crossEntropyOps,
  ...logSoftmaxOps,
  ...softmaxOps,
  ...logSumExpOps,
  ...scoreTokensOps,
  ...klDivergenceOps,
  ...focalLossOps,
  ...binaryCrossEntropyOps,
  ...poissonNllLossOps,
  ...ctcLossOps,
  ...ctcAlignOps,
  ...gaussianNllLossOps,
  ...multivariateGaussianNllLossOps,
  ...gaussianProcessLossOps,
  ...kernelMatrixOps,
  ...stateSpaceLossOps,
  ...kalmanFilterOps,
  ...kalmanSmootherOps,
  ...choleskyOps,
  ...choleskyInverseOps,
  ...choleskySolveOps,
  ...linearCrossEntropyOps,
  ...choleskyLogDetOps,
  ...triangularSolveOps,
  ...matmulOps,
  ...gramOps,
  ...mahalanobisOps,
};

/** The derivative rule of each op that has a backward, by the op's name. */
export const derivatives: ReadonlyMap<string, Derivative> = new Map(
  Object.entries(OPS).flatMap(([name, { derivative }]) => (derivative ? [[name, derivative]] : [])),
);
