import type { Precision } from '../fit/device.js';
import { aicOf } from '../fit/model.js';
import { type Factor, standardError } from '../math/dense.js';
import { explain } from '../optimize/lbfgs.js';
import type { NextState } from '../series/forecast.js';
import { type Asking, type Filtered, filterSeries } from '../series/questions.js';
import { EXACT_FIT, withSkipped } from '../series/read.js';
import { varianceAt } from './likelihood.js';
import type { ArimaState } from './model.js';
import { armaStatesOf, coefficientCount, degreesOf, type Orders } from './order.js';
import type { Prepared } from './prepare.js';
import { informationAt, LEAST_VARIANCE, type Peak } from './search.js';

type Parameters = Pick<
  ArimaState,
  'order' | 'seasonal' | 'ar' | 'ma' | 'seasonalAr' | 'seasonalMa' | 'hasMean' | 'mean' | 'coefficients'
>;

/** `regression` is the mean, if there is one, and the coefficients of `exog`. */
export function named(
  orders: Orders,
  polynomials: Float64Array,
  hasMean: boolean,
  regression: Float64Array,
): Parameters {
  const [p, q, P, Q] = degreesOf(orders);
  return {
    order: orders.order,
    seasonal: orders.seasonal,
    ar: polynomials.slice(0, p),
    ma: polynomials.slice(p, p + q),
    seasonalAr: polynomials.slice(p + q, p + q + P),
    seasonalMa: polynomials.slice(p + q + P, p + q + P + Q),
    hasMean,
    mean: hasMean ? regression[0]! : 0,
    coefficients: regression.slice(Number(hasMean)),
  };
}

function nextState(data: Prepared, orders: Orders, regression: Float64Array, filtered?: Filtered): NextState {
  const first = armaStatesOf(orders);
  const states = first + data.weights.length;
  const [mean, covariance] = [new Float64Array(states), new Float64Array(states * states)];
  mean.set(data.lagsAt(regression), first);
  const known = filtered?.mean.length ?? 0;
  for (let i = 0; i < known; i++) {
    mean[i]! += data.unit * filtered!.mean[i]!;
    for (let j = 0; j < known; j++)
      covariance[i * states + j] = data.unit ** 2 * filtered!.covariance[i * known + j]!;
  }
  return { mean, covariance };
}

function residualsOf({ source, start }: Prepared, errors: Float64Array, unit: number): Float64Array {
  for (let t = 0; t < errors.length; t++) errors[t]! *= unit;
  for (const t of start?.spent ?? []) errors[t] = NaN;
  return withSkipped(errors, source.skipped + source.values.length - errors.length);
}

function standardErrorsOf(information: Factor, { recipes }: Prepared, variance: number): Float64Array {
  const size = information.n;
  const firstShift = size - 1 - recipes.length;
  const errors = new Float64Array(size).fill(NaN);
  for (let i = 0; information.independence > 1e-9 && i < size; i++) {
    const row = new Float64Array(size);
    if (i < firstShift || i === size - 1) row[i] = 1;
    else recipes.forEach((recipe, j) => (row[firstShift + j] = recipe[i - firstShift] ?? 0));
    errors[i] = standardError(information, row);
  }
  errors[size - 1]! *= Math.SQRT2 * variance;
  return errors;
}

function warningsOf(
  data: Prepared,
  { orders, minimum, likelihood }: Peak,
  errors: Float64Array,
  dtype: Precision,
): string[] {
  const warnings = [...explain(minimum), ...(data.start?.warnings ?? [])];
  const { initialCovariance, processNoise } = likelihood.question.system;
  let first = 0;
  const [ar, ma, seasonalAr, seasonalMa] = degreesOf(orders).map((degree) =>
    minimum.x.subarray(first, (first += degree)).some((angle) => Math.abs(Math.sin(angle)) > 0.9995),
  );
  if (processNoise[0]! < 2 * LEAST_VARIANCE[dtype])
    warnings.push(
      'The series follows the model almost exactly, so its variance is only the least that can be told from 0.',
    );
  if (ar || seasonalAr)
    warnings.push(
      'The autoregression is at the edge of stationarity; the series may need a difference, or mean: true.',
    );
  if (ma || seasonalMa)
    warnings.push(
      'The moving average is at the edge of invertibility; the series may be differenced once too often.',
    );
  if (Number.isNaN(errors[0]))
    warnings.push(
      'The data cannot tell some parameters apart, so there are no standard errors; try a lower order.',
    );
  if (dtype === 'float32' && initialCovariance[0]! > 100 * processNoise[0]!)
    warnings.push(
      'In float32, so persistent a series can leave fewer than three digits right; fit it in float64 for more.',
    );
  return warnings;
}

export function* estimateAt(data: Prepared, peak: Peak, dtype: Precision): Asking<ArimaState> {
  const { orders, likelihood, minimum, parameters } = peak;
  const { unit, terms, start } = data;
  const information = yield* informationAt(peak, dtype);
  likelihood.pose(parameters);
  const filtered = yield* filterSeries(likelihood.question.series, likelihood.question.system);
  const regression = data.coefficientsAt(parameters.subarray(coefficientCount(orders)));
  const variance = unit ** 2 * varianceAt(parameters.at(-1)!);
  const standardErrors = standardErrorsOf(information, data, variance);
  const logLikelihood = (start?.excess ?? 0) - minimum.value - terms * Math.log(unit);
  return Object.assign(named(orders, parameters, data.hasMean, regression), {
    variance,
    standardErrors,
    residuals: residualsOf(data, filtered.errors, unit),
    next: nextState(data, orders, regression, filtered),
    logLikelihood,
    aic: aicOf(logLikelihood, parameters.length),
    converged: minimum.outcome === 'converged',
    iterations: minimum.iterations,
    warnings: warningsOf(data, peak, standardErrors, dtype),
  });
}

/** For a series that differencing and regression leave nothing of. */
export function exactEstimate(data: Prepared, orders: Orders): ArimaState {
  const count = coefficientCount(orders);
  const regression = data.coefficientsAt(new Float64Array(data.recipes.length));
  const { values } = data.source;
  const errors = values.slice(values.length - data.values.length);
  return {
    ...named(orders, new Float64Array(count), data.hasMean, regression),
    variance: 0,
    standardErrors: new Float64Array(count + regression.length + 1).fill(NaN, 0, count),
    residuals: residualsOf(data, errors.map(Math.abs), 0),
    next: nextState(data, orders, regression),
    logLikelihood: Infinity,
    aic: -Infinity,
    converged: true,
    iterations: 0,
    warnings: [EXACT_FIT, ...(data.start?.warnings ?? [])],
  };
}
