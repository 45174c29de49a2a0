import { numberOption } from '@loglik/core/backend';
import { probit } from 'simple-statistics';
import { type Fields, requiredNumber, type Rule, wholeNumber } from '../fit/options.js';
import { Pace } from '../fit/pace.js';
import { apply, applyTransposed, dot } from '../math/dense.js';
import type { System } from './system.js';

export interface ForecastOptions {
  /** The share of outcomes between `lower` and `upper`. Default 0.95. */
  level?: number;
}

/** Each has one number a step. The band takes the fitted parameters as known. */
export interface Forecast {
  mean: Float64Array;
  variance: Float64Array;
  lower: Float64Array;
  upper: Float64Array;
}

/** Of the state one step past the end of the series, in its units. */
export interface NextState {
  readonly mean: Float64Array;
  readonly covariance: Float64Array;
}

const STEPS = wholeNumber(0, 1e6);
const LEVEL: Rule = { words: 'above 0 and below 1, such as 0.95', holds: (x) => x > 0 && x < 1 };

export function readHorizon(steps: unknown, options: Fields): [steps: number, level: number] {
  return [
    requiredNumber('forecast', 'steps', steps, STEPS),
    numberOption('forecast', 'level', options.level, 0.95, LEVEL),
  ];
}

/** `known` has what is added to each step's mean. It is on the host, so that it is float64 on every backend. */
export async function forecast(
  { states, transition, observation, processNoise, observationNoise }: System,
  next: NextState,
  known: Float64Array,
  level: number,
): Promise<Forecast> {
  const pace = new Pace();
  const [mean, variance] = [known.slice(), new Float64Array(known.length)];
  let loading = observation;
  let noise = observationNoise[0]!;
  for (let step = 0; step < known.length; step++) {
    if (step % 256 === 255) await pace.breathe();
    mean[step]! += dot(loading, next.mean);
    variance[step] = noise + Math.max(0, dot(loading, apply(next.covariance, loading, states)));
    noise += dot(loading, apply(processNoise, loading, states));
    loading = applyTransposed(transition, loading, states);
  }
  const edge = (side: number): Float64Array =>
    mean.map((centre, i) => centre + side * Math.sqrt(variance[i]!));
  const width = probit((1 + level) / 2);
  return { mean, variance, lower: edge(-width), upper: edge(width) };
}
