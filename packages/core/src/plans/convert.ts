import type { Typed } from './common.js';

/**
 * Copies `size` (positive) elements between any two dtypes, the same one included, but not from complex to real.
 * Floats round once, to nearest even. To an integer, values truncate and saturate, and NaN is 0.
 */
export interface ConvertPlan<M> {
  size: number;
  from: Typed<M>;
  to: Typed<M>;
}
