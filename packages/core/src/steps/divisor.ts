import type { Typed } from '../plans/common.js';
import type { ReductionPlan } from '../plans/loss.js';

/** Whether the divisor is what the loss counts, and not 1 or something that the caller gave. */
export function dividesByCount<M>({ reduction, normalizer }: ReductionPlan<M>): boolean {
  return reduction === 'mean' && normalizer === null;
}

/** What a loss divides by. `count` stands for its terms or their weight: a number, a tensor or the backend's own token. */
export function divisorOf<M, Count>(plan: ReductionPlan<M>, count: Count): number | Typed<M> | Count {
  return plan.reduction === 'mean' ? (plan.normalizer ?? count) : 1;
}
