import type { Broadcast, ElementwiseLossPlan } from './elementwise-loss.js';

/**
 * With a = posWeight · t and b = 1 - t, a term is a · softplus(-x) + b · softplus(x), and its slope is
 * b · sigmoid(x) - a · sigmoid(-x). A half whose a or b is 0 is skipped, and a is 0 where either factor is, so an
 * infinite logit on the right side costs 0. Both keep their relative accuracy in the tails. A target is from 0 to 1.
 */
export interface BinaryCrossEntropyPlan<M> extends ElementwiseLossPlan<M> {
  posWeight: number | Broadcast<M>;
}
