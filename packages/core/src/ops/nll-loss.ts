import type { Typed } from '../kernels.js';
import type { ClassLossPlan } from './class-loss.js';

export interface NllLossPlan<M> extends ClassLossPlan<M> {
  /** `null` when there is no `loss` to make. */
  input: M | null;
  /** `uint8`, `int32` or `int64`, one a position. */
  labels: Typed<M>;
}
