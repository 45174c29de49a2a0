import type { RealDtype } from '../dtype.js';
import type { ClassLayout } from './class-loss.js';

/** Never empty. A near-certain class keeps its relative accuracy. */
export interface LogSoftmaxPlan<M> extends ClassLayout {
  dtype: RealDtype;
  input: M;
  out: M;
  /** An extension. `dtype` has 16 bits, and `out` is `float32`. */
  widens?: boolean;
}

/** out = gradOutput - exp(output) · Σ gradOutput. Never empty. */
export interface LogSoftmaxBackwardPlan<M> extends ClassLayout {
  dtype: RealDtype;
  gradOutput: M;
  output: M;
  out: M;
}
