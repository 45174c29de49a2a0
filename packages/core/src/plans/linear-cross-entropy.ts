import type { Typed } from './common.js';
import type { Adjustments } from './cross-entropy.js';
import type { LossPlan } from './loss.js';

/**
 * `CrossEntropyPlan` with labels, of the logits `input` · `projection`ᵀ + `bias`. Any size may be 0, and each output may
 * be `null`. `grad` is that of `input`.
 *
 * Logits are never rounded to 16 bits. Their gradient may be, once the target is subtracted and before the divisor or
 * a `gradOutput` of one element scales it. Sums are in the compute dtype and in a fixed order. Scratch memory is at
 * most a fixed budget, a few numbers a row or class, and one copy of `projection` or `input` in the compute dtype.
 *
 * A row that is skipped adds nothing to any gradient, whatever its features hold. A faulty label makes its row of `grad`
 * NaN, and all of the other two gradients.
 */
export interface LinearCrossEntropyPlan<M> extends LossPlan<M> {
  rows: number;
  features: number;
  classes: number;
  /** `[rows, features]`. */
  input: M;
  /** `[classes, features]`. */
  projection: M;
  /** `[classes]`, in `dtype`. `-Infinity` masks a class. */
  bias: M | null;
  /** `uint8`, `int32` or `int64`, one a row. */
  labels: Typed<M>;
  /** One a class, in the compute dtype. */
  weight: M | null;
  ignoreIndex: number;
  labelSmoothing: number;
  adjustments?: Adjustments | null;
  /** These two are in `dtype`. */
  gradProjection: M | null;
  gradBias: M | null;
  /** One element in the compute dtype. */
  totalWeight: M | null;
}
