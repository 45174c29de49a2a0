import type { Backend } from '@loglik/core';
import { readOptions } from '@loglik/core/backend';
import { type Model, reportOf, save } from '../fit/model.js';
import { summaryOf } from '../fit/summary.js';
import { checkFitted } from '../series/fit-each.js';
import { type Forecast, forecast, type ForecastOptions, readHorizon } from '../series/forecast.js';
import { components, type StructuralComponents } from './components.js';
import type { StructuralState } from './estimate.js';
import { sourcesOf, type Structure, structuralSystem, type StructuralVariances } from './system.js';

export interface StructuralModel extends Model, Structure {
  readonly variances: StructuralVariances;
  forecast(steps: number, options?: ForecastOptions): Promise<Forecast>;
  components(): Promise<StructuralComponents>;
}

export function structuralModel(k: Backend, state: StructuralState): StructuralModel {
  const { trend, period, variances } = state;
  const title = `${trend === 'linear' ? 'Local linear trend' : 'Local level'}${period ? `, with a season of ${period}` : ''}`;
  return {
    trend,
    period,
    variances,
    ...reportOf(state),
    async forecast(givenSteps, options) {
      const [steps, level] = readHorizon(givenSteps, readOptions('forecast', options, ['level']));
      checkFitted('forecast', state);
      return forecast(structuralSystem(state, variances), state.next, new Float64Array(steps), level);
    },
    async components() {
      checkFitted('components', state);
      return components(k, state);
    },
    summary: () =>
      summaryOf(title, state, [
        ['', 'variance'],
        ...sourcesOf(state).map((source) => [source, variances[source]]),
      ]),
    toJSON: () => save('structural', state),
  };
}
