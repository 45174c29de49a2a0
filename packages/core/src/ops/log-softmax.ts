import type { RealDtype } from '../dtype.js';
import type { ClassLayout } from './class-loss.js';

/** Never empty. */
export interface LogSoftmaxPlan<M> extends ClassLayout {
  dtype: RealDtype;
  input: M;
  out: M;
}

/** out = gradOutput - exp(output) · Σ gradOutput. Never empty. */
export interface LogSoftmaxBackwardPlan<M> extends ClassLayout {
  dtype: RealDtype;
  gradOutput: M;
  output: M;
  out: M;
}
