import type { ClassLossPlan } from './class-loss.js';
import type { Typed } from './common.js';
import type { LogitScale } from './logit-scale.js';

/** What changes the logits of a cross-entropy, or its terms. */
export interface Adjustments extends LogitScale {
  /** Adds zLoss · logSumExp² at each position that is not ignored, whatever its weight. */
  zLoss: number;
  /** Multiplies the rest of the term by (1 - p[label])^gamma. It is 0 with probabilities or smoothing. */
  gamma: number;
}

/**
 * Exactly one of `labels` and `probabilities` is given.
 * A near-certain class keeps its relative accuracy, in the loss and in the gradient.
 */
export interface CrossEntropyPlan<M> extends ClassLossPlan<M> {
  input: M;
  /** `uint8`, `int32` or `int64`, one a position. */
  labels: Typed<M> | null;
  /** Of the input's shape, in any real or integer dtype. */
  probabilities: Typed<M> | null;
  labelSmoothing: number;
  /** `null` if they would change nothing. */
  adjustments?: Adjustments | null;
}
