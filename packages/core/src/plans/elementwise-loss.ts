import type { Typed } from './common.js';
import type { LossPlan } from './loss.js';

/**
 * A tensor of any real or integer dtype that broadcasts to the input: element i of the input takes its element
 * ⌊i / repeat⌋ mod `length`. Both counts are positive. With the input's own shape, `length` is the input's size.
 */
export interface Broadcast<M> extends Typed<M> {
  readonly length: number;
  readonly repeat: number;
}

/**
 * A loss with a term for each element, times its `weight`. The mean's divisor is `size`.
 *
 * A term whose weight is 0 is skipped: its loss and gradient are exactly 0, and its target is not checked. Any other
 * target is checked once it is in the compute dtype, subnormals included. One out of range is a fault, with its index
 * and value. A target of NaN is no fault, and gives NaN.
 */
export interface ElementwiseLossPlan<M> extends LossPlan<M> {
  size: number;
  input: M;
  /** Of the input's shape, in any real or integer dtype. */
  target: Typed<M>;
  weight: number | Broadcast<M>;
}
