import type { Operand, SharedDtype } from '../api/operand.js';
import type { Owned } from '../api/tensor.js';
import { readOptions } from '../options.js';
import type { KalmanFilterPlan } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Definitions, OpDefinition } from './definition.js';
import { FAILURE_OPTIONS, type FailureOptions } from './matrix.js';
import { POINT_DTYPES, type PointDtype } from './point-sets.js';
import { bundle, type Given, type OutsOption, readOuts, type RealTensor } from './results.js';
import { StateSpaceCall, type StateSpaceModel } from './state-space-model.js';

export interface StateEstimates<H = unknown, D extends PointDtype = PointDtype> extends Owned {
  /** `[..., steps, m]`. */
  mean: RealTensor<H, D>;
  /** `[..., steps, m, m]`. */
  covariance: RealTensor<H, D>;
}

export interface KalmanFilterResult<H = unknown, D extends PointDtype = PointDtype> extends StateEstimates<H, D> {
  /** Of each whole observation given the steps before it: `[..., steps, p]` and `[..., steps, p, p]`. */
  forecastMean: RealTensor<H, D>;
  forecastCovariance: RealTensor<H, D>;
  /** Of the state after the last step, `[..., m]` and `[..., m, m]`: the next call's initial state. */
  nextMean: RealTensor<H, D>;
  nextCovariance: RealTensor<H, D>;
}

type ResultName = Exclude<keyof KalmanFilterResult, keyof Owned>;

export interface KalmanOps<H> {
  /** The state at each step of `series`, `[..., steps, p]`, given the data up to it. To forecast, append rows of NaN. */
  kalmanFilter<const Y extends Operand = Operand, const X extends Operand = Operand>(
    series: Y,
    model: StateSpaceModel & { transition: X },
    options?: Given<FailureOptions & OutsOption<ResultName>>,
  ): KalmanFilterResult<H, SharedDtype<PointDtype, Y, X>>;
  /** The state at each step, given all of the data. */
  kalmanSmoother<const Y extends Operand = Operand, const X extends Operand = Operand>(
    series: Y,
    model: StateSpaceModel & { transition: X },
    options?: Given<FailureOptions & OutsOption<'mean' | 'covariance'>>,
  ): StateEstimates<H, SharedDtype<PointDtype, Y, X>>;
}

const OPTIONS = [...FAILURE_OPTIONS, 'out'];

function definition(kernel: keyof KalmanOps<unknown>, names: readonly ResultName[]): OpDefinition {
  function method<M>(call: OpCall<M>, series: unknown, model: unknown, givenOptions: unknown): unknown {
    const options = readOptions(call.op, givenOptions, OPTIONS);
    const outs = readOuts(call, options.out, names);
    const checked = new StateSpaceCall(call, series, model, options);
    call.need(kernel);
    const { dtype, batchShape, steps, states: m, width: p } = checked;
    const shapes = {
      mean: [steps, m],
      covariance: [steps, m, m],
      forecastMean: [steps, p],
      forecastCovariance: [steps, p, p],
      nextMean: [m],
      nextCovariance: [m, m],
    };
    const outputs = names.map((name) => call.output(outs[name] ? `out.${name}` : name, outs[name], [...batchShape, ...shapes[name]], dtype));
    const memories = Object.fromEntries(names.map((name, i) => [name, outputs[i]!.memory]));
    call.run(kernel, Object.assign(checked.plan(), memories as Pick<KalmanFilterPlan<M>, ResultName>));
    return bundle(names, outputs);
  }
  return { dtypes: POINT_DTYPES, kernels: [kernel, 'stridedSum'], method };
}

export const kalmanOps: Definitions<KalmanOps<unknown>> = {
  kalmanFilter: definition('kalmanFilter', ['mean', 'covariance', 'forecastMean', 'forecastCovariance', 'nextMean', 'nextCovariance']),
  kalmanSmoother: definition('kalmanSmoother', ['mean', 'covariance']),
};
