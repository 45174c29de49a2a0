import type { RealDtype } from '../dtype.js';
import type { ClassLayout } from './class-loss.js';

/** Never empty. A position that is all -Infinity, or holds +Infinity or NaN, gives NaN throughout. */
export interface SoftmaxPlan<M> extends ClassLayout {
  dtype: RealDtype;
  /** `dtype` has 16 bits, and `out` is `float32`. Otherwise `out` has `dtype`. */
  widens: boolean;
  input: M;
  out: M;
}
