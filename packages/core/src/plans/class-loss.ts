import type { LossPlan } from './loss.js';

/** A tensor seen as `[outer, classes, inner]`, with `outer · inner` positions. */
export interface ClassLayout {
  outer: number;
  classes: number;
  inner: number;
}

/** A label that is neither a class nor `ignoreIndex` is a fault, and its position's whole gradient is NaN. */
export interface ClassLossPlan<M> extends LossPlan<M>, ClassLayout {
  /** One a class, in the compute dtype. */
  weight: M | null;
  /** A safe integer. It may be a class. */
  ignoreIndex: number;
  /** An output: one element in the compute dtype. */
  totalWeight: M | null;
}
