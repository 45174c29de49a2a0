import { type FitReport, type Model, save } from '../fit/model.js';
import { summaryOf } from '../fit/summary.js';

export interface TemperatureParameters {
  /** Divide the logits by it. */
  readonly temperature: number;
  /** The mean cross-entropy at that temperature. */
  readonly loss: number;
}

export interface TemperatureModel extends Model, TemperatureParameters {}

export function temperatureModel(state: FitReport & TemperatureParameters): TemperatureModel {
  return {
    ...state,
    summary: () =>
      summaryOf('Temperature scaling', state, [
        ['temperature', state.temperature],
        ['mean loss', state.loss],
      ]),
    toJSON: () => save('temperature', state),
  };
}
