import type { Dtype } from '../dtype.js';

/** Memory whose dtype is not fixed by the plan's own. */
export interface Typed<M> {
  readonly memory: M;
  readonly dtype: Dtype;
}

/** Takes pooled memory with arbitrary contents. It goes back to the pool when the op returns. */
export type Scratch<M> = (bytes: number) => M;

/** The first bad label, target, variance or matrix of a call. */
export interface Fault {
  /** Its flat index. */
  index: number;
  /**
   * For the message: the bad value, or the 1-based place at which the matrix failed. The place is negated for a pivot
   * of `cholesky` that is NaN or infinite, which no jitter can mend.
   */
  value?: number | bigint;
}

/** Where a device records a call's fault: `faultFormat.bytes` bytes that start as zeros. */
export interface FaultSlot<M> {
  readonly memory: M;
  /** In bytes; a multiple of `faultFormat.bytes`. A slot lies within a page of at most 32 KiB. */
  readonly offset: number;
}
