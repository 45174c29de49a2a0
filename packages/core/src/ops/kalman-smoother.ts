import type { Operand, SharedDtype } from '../api/operand.js';
import type { Definitions } from './definition.js';
import type { FailureOptions } from './matrix.js';
import type { PointDtype } from './point-sets.js';
import type { Given, OutsOption } from './results.js';
import { estimatesDefinition, type StateEstimates } from './state-estimates.js';
import type { StateSpaceModel } from './state-space-model.js';

export interface KalmanSmootherOps<H> {
  /** The state at each step, given all of the data. */
  kalmanSmoother<const Y extends Operand = Operand, const X extends Operand = Operand>(
    series: Y,
    model: StateSpaceModel & { transition: X },
    options?: Given<FailureOptions & OutsOption<'mean' | 'covariance'>>,
  ): StateEstimates<H, SharedDtype<PointDtype, Y, X>>;
}

export const kalmanSmootherOps: Definitions<KalmanSmootherOps<unknown>> = {
  kalmanSmoother: estimatesDefinition('kalmanSmoother', ['mean', 'covariance']),
};
