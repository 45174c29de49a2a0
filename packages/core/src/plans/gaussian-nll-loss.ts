import type { Typed } from './common.js';
import type { LossPlan } from './loss.js';

/** An axis of the input, with the strides in elements at which the other operands follow it: 0 where they broadcast. */
export interface GaussianAxis {
  size: number;
  targetStride: number;
  varianceStride: number;
}

/**
 * A negative variance, however small, is a fault, at its index in the variance. Its own gradient is NaN, and so are
 * the losses and gradients of the elements that it serves.
 */
export interface GaussianNllLossPlan<M> extends LossPlan<M> {
  size: number;
  /** From 1 to `MAX_AXES` axes, the outermost first. Neighbours that broadcast alike are merged. */
  axes: readonly GaussianAxis[];
  input: M;
  target: M;
  /** A tensor has the input's dtype, or `float32` beside a 16-bit input if it has one element. */
  variance: number | Typed<M>;
  /** 1 for a number. It may be positive when `size` is 0: the variance is still checked, and its gradient is 0. */
  varianceSize: number;
  eps: number;
  /** Added to each element's loss. */
  constant: number;
  /** In the variance's dtype. Given exactly when there is a `grad` and the variance is a tensor. */
  gradVariance: M | null;
  /**
   * An extension. `variance` holds s = ln v, of any sign: nothing is a fault, and `eps` is not used. With
   * d = input - target, an element costs (s + d² · exp(-s)) / 2, and `gradVariance` is (1 - d² · exp(-s)) / 2.
   * Where d is 0, so are d · exp(-s) and d² · exp(-s), even if exp(-s) overflows.
   */
  isLogVariance?: boolean;
}
