import type {
  AxisOption,
  Backend,
  CholeskyOptions,
  ClassLossOptions,
  CrossEntropyOptions,
  FactorOptions,
  FocalLossOptions,
  GaussianNllLossOptions,
  MultivariateGaussianNllLossOptions,
} from '@loglik/core';
import type { Tensor } from '@tensorflow/tfjs-core';

/** An op's options, where `weight` and `normalizer` may be tfjs tensors. They get no gradient. */
export type TfjsOptions<O> = {
  [Name in Exclude<keyof O, 'info'>]?: Name extends 'weight' | 'normalizer' ? O[Name] | Tensor : O[Name];
};

/** loglik's forward ops on tfjs tensors, with the same arguments. Labels and class targets get no gradient. */
export interface TfjsFunctions {
  nllLoss(input: Tensor, target: Tensor, options?: TfjsOptions<ClassLossOptions>): Tensor;
  crossEntropy(input: Tensor, target: Tensor, options?: TfjsOptions<CrossEntropyOptions>): Tensor;
  logSoftmax(input: Tensor, options?: AxisOption): Tensor;
  focalLoss(input: Tensor, target: Tensor, options?: TfjsOptions<FocalLossOptions>): Tensor;
  gaussianNllLoss(
    input: Tensor,
    target: Tensor,
    variance: Tensor | number,
    options?: TfjsOptions<GaussianNllLossOptions>,
  ): Tensor;
  multivariateGaussianNllLoss(
    input: Tensor,
    target: Tensor,
    covariance: Tensor,
    options?: TfjsOptions<MultivariateGaussianNllLossOptions>,
  ): Tensor;
  cholesky(matrix: Tensor, options?: TfjsOptions<CholeskyOptions>): Tensor;
  choleskyInverse(factor: Tensor, options?: TfjsOptions<FactorOptions>): Tensor;
  choleskySolve(rhs: Tensor, factor: Tensor, options?: TfjsOptions<FactorOptions>): Tensor;
}

export interface TfjsOps extends TfjsFunctions {
  /** The backend that does the work. On WebGPU its `sync()` reports data errors. Dispose it when done. */
  readonly backend: Backend;
}
