import type { Owned } from '../api/tensor.js';
import { readOptions } from '../options.js';
import type { KalmanFilterPlan, StateSpace } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import type { OpDefinition } from './definition.js';
import { FAILURE_OPTIONS } from './matrix.js';
import { POINT_DTYPES, type PointDtype } from './point-sets.js';
import { bundle, readOuts, type RealTensor } from './results.js';
import { StateSpaceCall } from './state-space-model.js';

export interface StateEstimates<H = unknown, D extends PointDtype = PointDtype> extends Owned {
  /** `[..., steps, m]`. */
  mean: RealTensor<H, D>;
  /** `[..., steps, m, m]`. */
  covariance: RealTensor<H, D>;
}

type ResultName = Exclude<keyof KalmanFilterPlan<unknown>, keyof StateSpace<unknown>>;

const OPTIONS = [...FAILURE_OPTIONS, 'out'];

/** The filter or the smoother, which gives the results of those names. */
export function estimatesDefinition(
  kernel: 'kalmanFilter' | 'kalmanSmoother',
  names: readonly ResultName[],
): OpDefinition {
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
    const outputs = names.map((name) =>
      call.output(outs[name] ? `out.${name}` : name, outs[name], [...batchShape, ...shapes[name]], dtype),
    );
    const memories = Object.fromEntries(names.map((name, i) => [name, outputs[i]!.memory]));
    call.run(kernel, Object.assign(checked.plan(), memories as Pick<KalmanFilterPlan<M>, ResultName>));
    return bundle(names, outputs);
  }
  return { dtypes: POINT_DTYPES, kernels: [kernel, 'stridedSum'], method };
}
