import type { RealDtype } from '../dtype.js';
import type { LogitScale } from './logit-scale.js';

/**
 * Never empty. Ranks and the order of the top classes come from the logits as given, where NaN counts as -Infinity,
 * except that nothing is greater than a target's NaN. A row that is all masked, or holds NaN or an uncapped +Infinity,
 * gives NaN floats. A near-certain class keeps its relative accuracy, and so does the entropy.
 *
 * An ignored position gives floats of 0, a faulty one NaN, and both integers of -1.
 */
export interface ScoreTokensPlan<M> extends LogitScale {
  dtype: RealDtype;
  positions: number;
  /** Below 2³¹. */
  classes: number;
  /** From 0 to 64, and at most `classes`. */
  top: number;
  /** `[positions, classes]`. */
  input: M;
  /** What `tokenLabels` gave, or `null` to keep every position. */
  labels: M | null;
  /** One a position, in the compute dtype and `int32`. Both are `null` if there is no target. */
  logProb: M | null;
  rank: M | null;
  /** One a position, in the compute dtype. */
  entropy: M;
  /** `[positions, top]`, in the compute dtype and `int32`. Both are `null` if `top` is 0. */
  topLogProbs: M | null;
  topIndices: M | null;
}
