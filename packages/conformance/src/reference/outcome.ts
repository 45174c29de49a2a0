import type { Dtype } from '@loglik/core';
import { zeros, type HostArray, type Shape } from '../host-array.js';
import type { TestCall } from '../test-call.js';

/** A result in float64, not yet rounded to its dtype. */
export interface Estimate extends HostArray {
  /**
   * For each value, the magnitude that its rounding errors are proportional to: usually the sum of its terms'
   * magnitudes. 0 asks for the exact value.
   */
  readonly scale: Float64Array;
  /** Each matrix must equal its adjoint exactly. */
  hermitian?: boolean;
}

/** A `scale` that accepts any value. */
export const UNSPECIFIED = -1;

/** Added to a `scale` that can underflow, so that it does not ask for an exact 0. */
export const INEXACT = Number.MIN_VALUE;

export interface Outcome {
  results: Record<string, Estimate | null>;
  /** The index of the first bad label, target, variance or matrix. */
  fault?: number;
  info?: Estimate;
}

export type Reference = (call: TestCall) => Outcome;

/** Exact zeros, to be filled in. */
export function estimate(shape: Shape, dtype: Dtype): Estimate {
  const array = zeros(shape, dtype);
  return { ...array, scale: new Float64Array(array.data.length) };
}

/** How much an error in `argument` is magnified in its exponential, beside the usual allowance. */
export function exponentialGrowth(argument: number): number {
  const magnitude = Math.abs(argument);
  return magnitude < 750 ? 1 + magnitude / 16 : 1;
}
