import type { Backend } from '@loglik/core';
import { precisionOf } from '../fit/device.js';
import { Pace } from '../fit/pace.js';
import { answerAll } from '../series/answers.js';
import { type Asking, estimateQuestion } from '../series/questions.js';
import { checkSeries, withSkipped } from '../series/read.js';
import type { StructuralState } from './estimate.js';
import { startVaguely, stateOf, structuralSystem } from './system.js';

/** Each has a number for every step, given the whole series. One that the model lacks is all 0. */
export interface StructuralComponents {
  level: Float64Array;
  slope: Float64Array;
  season: Float64Array;
  /** `season`, under its name in `variances`. */
  seasonal: Float64Array;
}

const OP = 'components';

export async function components(k: Backend, state: StructuralState): Promise<StructuralComponents> {
  const dtype = precisionOf(OP, k, 'kalmanSmoother');
  const { unit, variances } = state;
  const { values, skipped } = checkSeries(OP, 'y', state.series);
  const system = structuralSystem(state, variances, unit || 1);
  const m = system.states;
  const states = new Float64Array(values.length * m);
  const { rest } = startVaguely(system, values, dtype).removePath(values, (path, t) =>
    states.set(path, t * m),
  );

  function* addSmoothed(): Asking<void> {
    const mean = new Float64Array(states.length);
    yield estimateQuestion(
      'smoother',
      rest.map((value) => value / unit),
      system,
      { mean },
    );
    mean.forEach((value, i) => (states[i]! += value * unit));
  }
  if (Object.values(variances).some((variance) => variance > 0))
    await answerAll(k, dtype, [addSmoothed()], new Pace());

  const column = (place: number, isThere: boolean): Float64Array =>
    withSkipped(
      values.map((_, t) => (isThere ? states[t * m + place]! : 0)),
      skipped,
    );
  const season = column(stateOf(state, 'seasonal'), state.period !== null);
  return { level: column(0, true), slope: column(1, state.trend === 'linear'), season, seasonal: season };
}
