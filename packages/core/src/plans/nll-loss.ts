import type { ClassLossPlan } from './class-loss.js';
import type { Typed } from './common.js';

export interface NllLossPlan<M> extends ClassLossPlan<M> {
  /** `null` when there is no `loss` to make. */
  input: M | null;
  /** `uint8`, `int32` or `int64`, one a position. */
  labels: Typed<M>;
}
