import type { FaultSlot } from './common.js';
import type { ReductionPlan } from './loss.js';

export type ModelName =
  | 'transition'
  | 'drift'
  | 'processNoise'
  | 'observation'
  | 'observationNoise'
  | 'initialMean'
  | 'initialCovariance';

/** Dense vectors or matrices, one for each series and step. Strides count elements, and 0 shares an item. */
export interface SeriesOperand<M> {
  /** `null` for a drift of 0. */
  readonly memory: M | null;
  readonly seriesStride: number;
  readonly stepStride: number;
}

/**
 * `batch` series of `steps` rows of `width` numbers, with `states` states. Only the first two may be 0, and the others
 * are at most 64. A covariance is read from its lower triangle. NaN in `series` is missing, and that number's row of
 * `observation` and of `observationNoise` then count for nothing, whatever they hold.
 *
 * A series fails at the first step whose forecast covariance has a pivot that is not positive and finite, and all of its
 * results are then NaN, whatever the divisor. The fault's value is the 1-based step, negated if the pivot is not finite.
 */
export interface StateSpace<M> {
  dtype: 'float32' | 'float64';
  batch: number;
  steps: number;
  states: number;
  width: number;
  operands: Readonly<Record<'series' | ModelName, SeriesOperand<M>>>;
  info: M | null;
  fault: FaultSlot<M> | null;
}

/** The mean's divisor is `batch`. Scratch memory is bounded, or grows as √`steps` for each series in hand. */
export interface StateSpaceLossPlan<M> extends StateSpace<M>, ReductionPlan<M> {
  /** Only these series are taken. They are all of them if there is a `loss`, `info` or `fault`. */
  first: number;
  count: number;
  /** At most `steps`. */
  burnIn: number;
  /** What each observed number adds. */
  constant: number;
  loss: M | null;
  /** Each is `[count, steps, ...]` if its operand has a step stride, and otherwise `[count, ...]`. */
  gradients: Readonly<Record<'series' | ModelName, M | null>> | null;
}

/** Covariances come out exactly symmetric, with no negative variance. */
export interface KalmanSmootherPlan<M> extends StateSpace<M> {
  mean: M;
  covariance: M;
}

export interface KalmanFilterPlan<M> extends KalmanSmootherPlan<M> {
  forecastMean: M;
  forecastCovariance: M;
  nextMean: M;
  nextCovariance: M;
}
