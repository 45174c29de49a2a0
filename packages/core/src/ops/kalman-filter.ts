import type { Operand, SharedDtype } from '../api/operand.js';
import type { Owned } from '../api/tensor.js';
import type { Definitions } from './definition.js';
import type { FailureOptions } from './matrix.js';
import type { PointDtype } from './point-sets.js';
import type { Given, OutsOption, RealTensor } from './results.js';
import { estimatesDefinition, type StateEstimates } from './state-estimates.js';
import type { StateSpaceModel } from './state-space-model.js';

export interface KalmanFilterResult<H = unknown, D extends PointDtype = PointDtype> extends StateEstimates<
  H,
  D
> {
  /** Of each whole observation given the steps before it: `[..., steps, p]` and `[..., steps, p, p]`. */
  forecastMean: RealTensor<H, D>;
  forecastCovariance: RealTensor<H, D>;
  /** Of the state after the last step, `[..., m]` and `[..., m, m]`: the next call's initial state. */
  nextMean: RealTensor<H, D>;
  nextCovariance: RealTensor<H, D>;
}

export interface KalmanFilterOps<H> {
  /** The state at each step of `series`, `[..., steps, p]`, given the data up to it. To forecast, append rows of NaN. */
  kalmanFilter<const Y extends Operand = Operand, const X extends Operand = Operand>(
    series: Y,
    model: StateSpaceModel & { transition: X },
    options?: Given<FailureOptions & OutsOption<Exclude<keyof KalmanFilterResult, keyof Owned>>>,
  ): KalmanFilterResult<H, SharedDtype<PointDtype, Y, X>>;
}

export const kalmanFilterOps: Definitions<KalmanFilterOps<unknown>> = {
  kalmanFilter: estimatesDefinition('kalmanFilter', [
    'mean',
    'covariance',
    'forecastMean',
    'forecastCovariance',
    'nextMean',
    'nextCovariance',
  ]),
};
