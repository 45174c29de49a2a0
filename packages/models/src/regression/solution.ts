import type { Factor } from '../math/dense.js';

/** A fit in the design's terms. */
export interface Solution {
  readonly theta: Float64Array;
  readonly information: Factor;
  /** What the inverse of `information` is multiplied by. */
  readonly dispersion: number;
  readonly logLikelihood: number;
  readonly converged: boolean;
  readonly iterations: number;
  readonly warnings: readonly string[];
}
