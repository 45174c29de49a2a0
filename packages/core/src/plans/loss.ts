import type { RealDtype } from '../dtype.js';
import type { FaultSlot, Typed } from './common.js';

export type Reduction = 'none' | 'sum' | 'mean';

/**
 * A term's gradient scale is its `gradOutput`, over the divisor for a mean. With a divisor of 0 the loss is
 * `emptyMean` and every gradient is 0, unless there is a fault. Tensors here may have any real or integer dtype.
 */
export interface ReductionPlan<M> {
  reduction: Reduction;
  /** Replaces the mean's divisor. A tensor has one element. `null` unless the reduction is `'mean'`. */
  normalizer: number | Typed<M> | null;
  /** NaN or 0. */
  emptyMean: number;
  /** A tensor has the loss's shape. */
  gradOutput: number | Typed<M>;
}

/**
 * One plan serves the forward (no `grad`), the backward (no `loss`) and `WithGrad`. Any size may be 0.
 * On a fault, a reduced loss is NaN, and so are unreduced losses and gradients at the faulty positions, whatever
 * the divisor.
 */
export interface LossPlan<M> extends ReductionPlan<M> {
  /** Of the input and its gradient. */
  dtype: RealDtype;
  /** In the compute dtype. */
  loss: M | null;
  /** May be the input itself. */
  grad: M | null;
  fault: FaultSlot<M> | null;
}
