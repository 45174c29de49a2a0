import type { ClassLossPlan } from './class-loss.js';
import type { Typed } from './common.js';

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
}
