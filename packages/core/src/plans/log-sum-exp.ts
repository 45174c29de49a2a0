import type { RealDtype } from '../dtype.js';
import type { ClassLayout } from './class-loss.js';

/**
 * The greatest logit, plus ln(1 + the others' shares), so that `[0, -40]` gives 4.2484e-18. Never empty.
 * A position that holds NaN gives NaN, else one that holds +Infinity gives that, and one that is all -Infinity that.
 */
export interface LogSumExpPlan<M> extends ClassLayout {
  dtype: RealDtype;
  input: M;
  /** `[outer, inner]`, in the compute dtype. */
  out: M;
}
