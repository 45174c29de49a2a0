import type { FaultSlot, Typed } from './common.js';

/**
 * Finds the class that each position of some sequences is scored against, so that no other kernel knows of shifts or
 * masks. Never empty.
 *
 * A position gets -1 if it is ignored: by its mask, by its label, and with `shift` by the next position's mask or for
 * being last. It gets -2 if its own mask is negative, or if it is not ignored and its label is no class. The fault is
 * the first negative mask, or else the first such label, whose index is then `positions` plus its place in `labels`.
 */
export interface TokenLabelsPlan<M> {
  positions: number;
  /** Of one sequence. It divides `positions`. */
  length: number;
  /** Position i takes label i + 1. */
  shift: boolean;
  /** These two are `uint8`, `int32` or `int64`, one a position. Without labels, each is 0 and none is ignored. */
  labels: Typed<M> | null;
  mask: Typed<M> | null;
  /** Below 2³¹. */
  classes: number;
  /** A safe integer. It may be a class. */
  ignoreIndex: number;
  /** `int32`, one a position. */
  out: M;
  fault: FaultSlot<M> | null;
}
