import type { Dtype, GaussianProcessKernel, StateSpaceModel } from '@loglik/core';
import { isHostArray, type HostArray } from './host-array.js';

export type Reduction = 'none' | 'sum' | 'mean';

export type ModelName = keyof StateSpaceModel;
export type Model = Record<Exclude<ModelName, 'drift'>, HostArray> & { drift?: HostArray };

export type Variable = 'input' | 'projection' | 'bias' | 'series' | ModelName;

/** The options of every op, with host arrays for tensors. */
export interface Options {
  reduction?: Reduction;
  normalizer?: number | HostArray;
  emptyMean?: 'nan' | 'zero';
  axis?: number;
  weight?: HostArray | number;
  posWeight?: HostArray | number;
  ignoreIndex?: number;
  labelSmoothing?: number;
  alpha?: number | null;
  gamma?: number;
  backgroundIndex?: number;
  numClasses?: number;
  eps?: number;
  full?: boolean;
  logVariance?: boolean;
  jitter?: number;
  upper?: boolean;
  onFailure?: 'throw' | 'nan';
  dtype?: Dtype;
  transposeA?: boolean;
  transposeB?: boolean;
  transpose?: boolean;
  mean?: HostArray;
  bias?: HostArray;
  wrt?: readonly Variable[];
  shift?: boolean;
  attentionMask?: HostArray;
  softcap?: number;
  temperature?: number;
  zLoss?: number;
  top?: number;
  inputLengths?: HostArray;
  targetLengths?: HostArray;
  blank?: number;
  zeroInfinity?: boolean;
  noise?: HostArray | number;
  burnIn?: number;
}

/**
 * How operands and results travel.
 * - `poisoned`: tensors in, and results into `out` tensors that hold wrong values.
 * - `inPlace`: the same, with the gradient written over the input.
 * - `fresh`: tensors in, and the op allocates its results.
 * - `host`: misaligned host views in, and the op allocates its results.
 */
export type Delivery = 'poisoned' | 'inPlace' | 'fresh' | 'host';

/** One call of an op. For a loss it serves the forward, the backward and `WithGrad`. */
export interface TestCall {
  operands: (HostArray | number | GaussianProcessKernel | Model | null)[];
  options: Options;
  /** Of a loss. */
  gradOutput?: HostArray | number;
  /** Default: `poisoned`. */
  delivery?: Delivery;
  /** Passes an `info` tensor. */
  info?: boolean;
}

/** The operand at a place where the op takes only arrays. */
export function arrayAt(call: TestCall, place: number): HostArray {
  return call.operands[place] as HostArray;
}

export const isModel = (value: unknown): value is Model =>
  typeof value === 'object' && value !== null && 'transition' in value;

/** An operand or option with each of its host arrays changed. A model holds several. */
export function mapArrays(value: unknown, change: (array: HostArray) => unknown): unknown {
  if (!isModel(value)) return isHostArray(value) ? change(value) : value;
  return Object.fromEntries(Object.entries(value).map(([name, array]) => [name, change(array)]));
}
