import { kalmanOp, type Estimator } from './state-estimates.js';

const filtered: Estimator = (series, index, steps, next) => {
  const forecasts = steps.map(({ before }, step) => {
    const observation = series.read('observation', index, step);
    const ofState = observation.times(before.covariance).times(observation.adjoint());
    return {
      mean: observation.times(before.mean),
      covariance: ofState.plus(series.read('observationNoise', index, step)),
    };
  });
  return {
    mean: steps.map(({ after }) => after.mean),
    covariance: steps.map(({ after }) => after.covariance),
    forecastMean: forecasts.map(({ mean }) => mean),
    forecastCovariance: forecasts.map(({ covariance }) => covariance),
    nextMean: [next.mean],
    nextCovariance: [next.covariance],
  };
};

export const kalmanFilter = kalmanOp(
  'kalmanFilter',
  ['mean', 'covariance', 'forecastMean', 'forecastCovariance', 'nextMean', 'nextCovariance'],
  filtered,
);
