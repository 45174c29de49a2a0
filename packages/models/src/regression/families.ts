import type { Backend, Tensor } from '@loglik/core';
import { gammaln } from 'simple-statistics';
import { NOT_NEGATIVE, type Rule } from '../fit/options.js';

export type Family = 'gaussian' | 'binomial' | 'poisson';

export const OP = 'fitRegression';

export const MEANS: Readonly<Record<Family, (linear: number) => number>> = {
  gaussian: (linear) => linear,
  binomial: (linear) => 1 / (1 + Math.exp(-linear)),
  poisson: Math.exp,
};

/** Each is `[1, rows]` on the device. */
export interface Rows {
  readonly y: Tensor;
  readonly weight: Tensor | undefined;
  readonly zeros: Tensor;
  readonly ones: Tensor;
}

/** A family that takes Newton's method. */
export interface Curved {
  readonly rule: Rule;
  lossWithGrad(k: Backend, linear: Tensor, rows: Rows): { loss: Tensor; grad: Tensor };
  /** Each row's second derivative. */
  curvature(k: Backend, linear: Tensor, rows: Rows): Tensor;
  /** The part of a row's loss that depends on the model. */
  loss(linear: number, y: number): number;
  /** The rest of it. */
  constant(y: number): number;
  /** The intercept of a model with no columns. */
  intercept(meanY: number, meanExposure: number): number;
  readonly separation: string;
}

export const CURVED: Readonly<Record<Exclude<Family, 'gaussian'>, Curved>> = {
  binomial: {
    rule: { words: 'from 0 to 1, or a boolean', holds: (y) => y >= 0 && y <= 1 },
    lossWithGrad: (k, linear, { y, weight }) =>
      k.binaryCrossEntropyWithGrad(linear, y, { weight, reduction: 'sum' }),
    // The gradients at the targets 0 and 1 are p and p - 1, and the second scales the first.
    curvature(k, linear, { weight, zeros, ones }) {
      const complement = k.binaryCrossEntropyBackward(-1, linear, ones, { weight, reduction: 'sum' });
      return k.binaryCrossEntropyBackward(complement, linear, zeros, { reduction: 'none' });
    },
    loss: (linear, y) => Math.max(linear, 0) - y * linear + Math.log1p(Math.exp(-Math.abs(linear))),
    constant: (y) => (y === 0 || y === 1 ? 0 : gammaln(1 + y) + gammaln(2 - y)),
    intercept: (meanY, meanExposure) =>
      meanY > 0 && meanY < 1 ? Math.log(meanY / (1 - meanY) / meanExposure) : 0,
    separation: 'the columns separate some of the 0s from the 1s',
  },
  poisson: {
    rule: NOT_NEGATIVE,
    lossWithGrad: (k, linear, { y, weight }) =>
      k.poissonNllLossWithGrad(linear, y, { weight, reduction: 'sum' }),
    curvature: (k, linear, { weight, zeros }) =>
      k.poissonNllLossBackward(1, linear, zeros, { weight, reduction: 'sum' }),
    loss: (linear, y) => Math.exp(linear) - y * linear,
    constant: (y) => (y === 0 || y === 1 ? 0 : gammaln(1 + y)),
    intercept: (meanY, meanExposure) => Math.log((meanY || 1) / meanExposure),
    separation: 'the columns separate a group of rows whose counts are all 0',
  },
};
