import type { Evaluation, Search } from '../optimize/line-search.js';
import type { System } from './system.js';

export type Variable = 'series' | 'transition' | 'processNoise' | 'observationNoise' | 'initialCovariance';

/** One op on one series. */
export interface Question {
  readonly op: 'loss' | 'filter' | 'smoother';
  readonly series: Float64Array;
  readonly system: System;
  readonly burnIn: number;
  readonly wrt: readonly Variable[];
  /** The op's results that are wanted, by name. They are filled in before the asker goes on. */
  readonly answers: Readonly<Record<string, Float64Array>>;
  /** Questions with one key go into one call. */
  readonly key: string;
}

/** A fit yields what it needs to know, so that many fits can share each call. */
export type Asking<Result> = Generator<Question, Result, void>;

/** The most numbers that one call may take or give, unless one series alone has more. */
export const CALL_SIZE = 2 ** 22;

export function lossQuestion(
  series: Float64Array,
  system: System,
  burnIn: number,
  wrt: readonly Variable[],
): Question {
  const answers: Record<string, Float64Array> = { loss: new Float64Array(1) };
  for (const name of wrt) {
    if (name === 'series') answers.grad = new Float64Array(series.length);
    else answers[`grad${name[0]!.toUpperCase()}${name.slice(1)}`] = new Float64Array(system[name].length);
  }
  // Missing values at the end change no loss, so lengths within a factor of two share a call.
  const key = `${system.states} ${burnIn} ${Math.clz32(series.length)} ${wrt.join()}`;
  return { op: 'loss', series, system, burnIn, wrt, answers, key };
}

export function estimateQuestion(
  op: 'filter' | 'smoother',
  series: Float64Array,
  system: System,
  answers: Question['answers'],
): Question {
  return { op, series, system, burnIn: 0, wrt: [], answers, key: `${op} ${system.states} ${series.length}` };
}

export interface Likelihood {
  readonly question: Question;
  /** Makes `question` the one for these parameters. */
  pose(x: Float64Array): void;
  /** Reads its answers. */
  evaluation(x: Float64Array): Evaluation;
}

export function* searchLikelihood<Result>(search: Search<Result>, likelihood: Likelihood): Asking<Result> {
  let state = search.next();
  while (!state.done) {
    likelihood.pose(state.value);
    yield likelihood.question;
    state = search.next(likelihood.evaluation(state.value));
  }
  return state.value;
}

export interface Filtered {
  /** Each value, less its forecast from those before it. */
  readonly errors: Float64Array;
  /** Of the state one step past the end. */
  readonly mean: Float64Array;
  readonly covariance: Float64Array;
}

/** The filter writes a covariance for each step, so a long series goes in pieces. */
export function* filterSeries(series: Float64Array, system: System): Asking<Filtered> {
  const errors = new Float64Array(series.length);
  const [mean, covariance] = [system.initialMean.slice(), system.initialCovariance.slice()];
  const continued = { ...system, initialMean: mean, initialCovariance: covariance };
  const piece = Math.floor(CALL_SIZE / covariance.length);
  for (let first = 0; first < series.length; first += piece) {
    const forecastMean = errors.subarray(first, first + piece);
    const answers = { forecastMean, nextMean: mean, nextCovariance: covariance };
    yield estimateQuestion('filter', series.subarray(first, first + piece), continued, answers);
  }
  for (let t = 0; t < series.length; t++) errors[t] = series[t]! - errors[t]!;
  return { errors, mean, covariance };
}
