import type { Dtype, OpName } from '@loglik/core';
import type { Suite, TestedOp } from '../tested-op.js';
import { binaryCrossEntropy } from './binary-cross-entropy.js';
import { choleskyInverse, choleskyInverseBackward } from './cholesky-inverse.js';
import { choleskyLogDet } from './cholesky-log-det.js';
import { choleskySolve, choleskySolveBackward } from './cholesky-solve.js';
import { cholesky, choleskyBackward } from './cholesky.js';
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
import { logSoftmax, logSoftmaxBackward } from './log-softmax.js';
import { logSumExp } from './log-sum-exp.js';
import { mahalanobis } from './mahalanobis.js';
import { matmul } from './matmul.js';
import { multivariateGaussianNllLoss } from './multivariate-gaussian-nll-loss.js';
import { nllLoss } from './nll-loss.js';
import { poissonNllLoss } from './poisson-nll-loss.js';
import { scoreTokens } from './score-tokens.js';
import { softmax } from './softmax.js';
import { stateSpaceLoss } from './state-space-loss.js';
import { conversion } from './tensor.js';
import { triangularSolve } from './triangular-solve.js';

type LossName<Method = OpName> = Method extends `${infer Loss}WithGrad` ? Loss : never;

/** A loss's entry covers its three methods. Any other method has its own. */
type EntryName = Exclude<OpName, `${LossName}${'Backward' | 'WithGrad'}`>;

/** The one list of ops. An op of core that is left out does not compile. */
export const OPS: readonly TestedOp[] = Object.values({
  nllLoss,
  crossEntropy,
  linearCrossEntropy,
  logSoftmax,
  logSoftmaxBackward,
  softmax,
  logSumExp,
  scoreTokens,
  klDivergence,
  ctcLoss,
  ctcAlign,
  focalLoss,
  binaryCrossEntropy,
  poissonNllLoss,
  gaussianNllLoss,
  cholesky,
  choleskyBackward,
  choleskyInverse,
  choleskyInverseBackward,
  choleskySolve,
  choleskySolveBackward,
  triangularSolve,
  choleskyLogDet,
  matmul,
  gram,
  mahalanobis,
  multivariateGaussianNllLoss,
  kernelMatrix,
  gaussianProcessLoss,
  stateSpaceLoss,
  kalmanFilter,
  kalmanSmoother,
} satisfies { [Name in EntryName]: TestedOp<Name> });

/** The float dtypes that each op's methods take, on a complete backend. */
export const METHOD_DTYPES: Readonly<Record<string, readonly Dtype[]>> = Object.fromEntries(
  OPS.flatMap(({ methods, dtypes }) => methods.map(({ name }) => [name, dtypes])),
);

/** What a run checks: conversion between dtypes, and every op. */
export const SUITES: readonly Suite[] = [conversion, ...OPS];
