import type {
  Backend,
  GaussianNllLossOptions,
  GaussianProcessKernel,
  OpName,
  StateSpaceModel,
} from '@loglik/core';
import type { Scalar, Tensor } from '@tensorflow/tfjs-core';

/** An op's options, where weights, masks, lengths, `normalizer`, `bias` and `noise` may be tfjs tensors. Only `bias` and `noise` get a gradient. */
export type TfjsOptions<O> = {
  [Name in Exclude<keyof O, 'info' | 'wrt'>]?: Name extends
    | 'bias'
    | 'noise'
    | 'weight'
    | 'posWeight'
    | 'normalizer'
    | 'attentionMask'
    | 'inputLengths'
    | 'targetLengths'
    ? O[Name] | Tensor
    : O[Name];
};

type Differentiable = { [Op in OpName]: `${Op}Backward` extends OpName ? Op : never }[OpName];

/** Operands become tensors, and a kernel stays plain data. The options come last, and are the one optional argument. */
type TfjsArguments<Args> = {
  [I in keyof Args]: undefined extends Args[I]
    ? TfjsOptions<Omit<NonNullable<Args[I]>, 'out'>>
    : Args[I] extends GaussianProcessKernel
      ? Args[I]
      : Args[I] extends StateSpaceModel
        ? StateSpaceModel<Tensor>
        : Tensor;
};

type ArgumentsOf<Op extends Differentiable> = Op extends 'gaussianNllLoss'
  ? [input: Tensor, target: Tensor, variance: Tensor | number, options?: TfjsOptions<GaussianNllLossOptions>]
  : TfjsArguments<Parameters<Backend[Op]>>;

type Reduced<Args> = {
  [I in keyof Args]: undefined extends Args[I] ? Args[I] & { reduction?: 'mean' | 'sum' } : Args[I];
};

/** Each of loglik's ops that has a backward, on tfjs tensors. Labels, class targets and counts get no gradient. */
export type TfjsFunctions = {
  [Op in Differentiable]: `${Op}WithGrad` extends OpName
    ? { (...args: Reduced<ArgumentsOf<Op>>): Scalar; (...args: ArgumentsOf<Op>): Tensor }
    : (...args: ArgumentsOf<Op>) => Tensor;
};

/** One loss for each example, which `classWeight` needs. */
export type FitLoss = (targets: Tensor, outputs: Tensor) => Tensor;

/** Each makes a loss for `model.compile`. The outputs are logits, or log rates, and the targets have their shape. */
export type FitLosses = {
  [Op in 'crossEntropy' | 'focalLoss' | 'binaryCrossEntropy' | 'poissonNllLoss' | 'klDivergence']: (
    options?: Omit<NonNullable<ArgumentsOf<Op>[2]>, 'reduction' | 'normalizer' | 'emptyMean'>,
  ) => FitLoss;
};

export interface TfjsOps extends TfjsFunctions {
  readonly losses: FitLosses;
  /** The backend that does the work. On WebGPU its `sync()` reports data errors. Dispose it when done. */
  readonly backend: Backend;
}
