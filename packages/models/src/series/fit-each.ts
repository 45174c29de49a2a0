import { type Backend, LoglikError } from '@loglik/core';
import { checkSpread } from '../data/columns.js';
import type { Precision } from '../fit/device.js';
import { invalidData } from '../fit/errors.js';
import type { FitReport } from '../fit/model.js';
import type { Pace } from '../fit/pace.js';
import { answerAll } from './answers.js';
import type { Asking } from './questions.js';
import { checkSeries, isMany, readSeries, type Series } from './read.js';

export interface SeriesFit<Model> {
  readonly op: string;
  readonly dtype: Precision;
  readonly pace: Pace;
  fit(series: Series, index: number): Asking<Model>;
  /** The stand-in for one of many series that cannot be fitted. */
  failed(report: FitReport): Model;
}

export async function readAll(op: string, y: unknown): Promise<Float64Array[]> {
  if (!isMany(y)) return [await readSeries(op, 'y', y)];
  return Promise.all(Array.from(y, (series, i) => readSeries(op, `y[${i}]`, series ?? [])));
}

/** One series that cannot be fitted is an error. One of many is a model that says why. */
export async function fitEach<Model>(
  k: Backend,
  all: readonly Float64Array[],
  many: boolean,
  { op, dtype, pace, fit, failed }: SeriesFit<Model>,
): Promise<Model | Model[]> {
  function* fitOne(values: Float64Array, index: number): Asking<Model> {
    try {
      const series = checkSeries(op, many ? `y[${index}]` : 'y', values);
      checkSpread(op, series.name, series.moments.spread);
      return yield* fit(series, index);
    } catch (error) {
      if (!many || !(error instanceof LoglikError) || error.code === 'INVALID_ARGUMENT') throw error;
      const warnings = [`It could not be fitted: ${error.message.slice(op.length + 2)}.`];
      return failed({ logLikelihood: NaN, aic: NaN, converged: false, iterations: 0, warnings });
    }
  }
  const models = await answerAll(k, dtype, all.map(fitOne), pace);
  return many ? models : models[0]!;
}

export function checkFitted(op: string, { logLikelihood, warnings }: FitReport): void {
  if (Number.isNaN(logLikelihood))
    throw invalidData(op, `this model has no parameters. ${warnings.join(' ')}`);
}
