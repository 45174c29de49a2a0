import type { Typed } from './common.js';
import type { LossPlan } from './loss.js';

/**
 * The input is `[rows, columns]`. Exactly one of `labels` and `targets` is given; with `targets` there is one row.
 * An infinite logit gives the limits of the loss and of the gradient.
 */
export interface FocalLossPlan<M> extends LossPlan<M> {
  rows: number;
  columns: number;
  /** Columns from here on are padding. */
  numClasses: number;
  input: M;
  /** `uint8`, `int32` or `int64`, one a row. A faulty row's losses and gradients are all NaN. */
  labels: Typed<M> | null;
  /** Of the input's shape, in any real or integer dtype. */
  targets: Typed<M> | null;
  /** Safe integers that differ. A label is compared with both before it is taken as a class. */
  ignoreIndex: number;
  backgroundIndex: number;
  /** a = t · positiveWeight + (1 - t) · negativeWeight. */
  positiveWeight: number;
  negativeWeight: number;
  /** Any finite number from 0, beyond the range of `float32` too. */
  gamma: number;
  labelSmoothing: number;
}
