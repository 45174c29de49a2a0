import type { Backend } from '@loglik/core';
import type { Data, ManySeries } from '../data/numbers.js';
import { checkRows, columnOf } from '../data/table.js';
import { precisionOf } from '../fit/device.js';
import type { FitReport } from '../fit/model.js';
import { readFitOptions, readLimits } from '../fit/options.js';
import { Pace } from '../fit/pace.js';
import { bridge } from '../series/bridge.js';
import { difference, differencingWeights } from '../series/differences.js';
import { fitEach, readAll } from '../series/fit-each.js';
import type { Asking } from '../series/questions.js';
import { checkEnough, isMany, type Series } from '../series/read.js';
import { drifts, plainDifferences, seasonalDifferences } from './differencing.js';
import { estimateAt, exactEstimate, named } from './estimate.js';
import { type ArimaModel, arimaModel, type ArimaState } from './model.js';
import { type ArimaOptions, checkStates, readExog, readRequest, type Request } from './options.js';
import { coefficientCount, lagsOf, nameOf, NO_SEASON, type Orders } from './order.js';
import { OP, Prepared } from './prepare.js';
import { findPeak, type Settings } from './search.js';
import { searchOrders } from './stepwise.js';

const DRIFT =
  'The differenced series has a clear drift, which the model has no term for; pass mean: true to fit it.';

function chooseDifferences(
  series: Series,
  exog: Float64Array[],
  request: Request,
  settings: Settings,
): Orders {
  const [P, given, Q, period] = request.seasonal;
  checkEnough(OP, series, exog.length + 3, 'ARIMA');
  let { values } = series;
  if (exog.length > 0) {
    const levels: Orders = { order: [0, 0, 0], seasonal: NO_SEASON };
    const { rough, unit, isExact } = new Prepared(series, levels, request.mean ?? true, exog, settings.dtype);
    values = rough.map((value) => (isExact ? 0 : value * unit));
  }
  let end = values.length;
  while (Number.isNaN(series.values[end - 1])) end--;
  values = bridge(values, series.values, period || 1).subarray(0, end);
  const D = request.choosesSeason ? seasonalDifferences(values, period, series) : given;
  const rest = difference(values, differencingWeights(0, D, period));
  const d = plainDifferences(rest, series, (plain) => request.mean ?? plain + D === 0);
  return { order: [0, d, 0], seasonal: [P, D, Q, period] };
}

function* estimate(
  series: Series,
  exog: Float64Array[],
  request: Request,
  settings: Settings,
): Asking<ArimaState> {
  const { order, seasonal } = request;
  const orders = order ? { order, seasonal } : chooseDifferences(series, exog, request, settings);
  const lags = lagsOf(orders);
  const hasMean = request.mean ?? lags === 0;
  checkStates(orders, series.moments.count < series.values.length);
  checkEnough(
    OP,
    series,
    lags + coefficientCount(orders) + Number(hasMean) + exog.length + 2,
    nameOf(orders),
  );
  const data = new Prepared(series, orders, hasMean, exog, settings.dtype);
  if (data.isExact) return exactEstimate(data, orders);
  const lacksDrift = request.mean === undefined && !hasMean && drifts(data.rough);
  const choices = { least: orders, searchesSeason: request.choosesSeason, allowsEdge: lacksDrift };
  const peak = yield* order ? findPeak(data, orders, settings) : searchOrders(data, choices, settings);
  const state = yield* estimateAt(data, peak, settings.dtype);
  return lacksDrift ? { ...state, warnings: [...state.warnings, DRIFT] } : state;
}

function unfitted({ order, seasonal }: Request, report: FitReport): ArimaState {
  const orders: Orders = { order: order ?? [0, 0, 0], seasonal };
  const count = coefficientCount(orders);
  const unknown = (length: number): Float64Array => new Float64Array(length).fill(NaN);
  return {
    ...named(orders, unknown(count), false, unknown(0)),
    variance: NaN,
    standardErrors: unknown(count + 1),
    residuals: unknown(0),
    next: { mean: unknown(0), covariance: unknown(0) },
    ...report,
  };
}

/** Seasonal ARIMA by exact maximum likelihood. Many series give as many models. */
export function fitArima(k: Backend, y: ManySeries, options?: ArimaOptions): Promise<ArimaModel[]>;
export function fitArima(k: Backend, y: Data, options?: ArimaOptions): Promise<ArimaModel>;
export async function fitArima(
  k: Backend,
  y: unknown,
  given?: ArimaOptions,
): Promise<ArimaModel | ArimaModel[]> {
  const dtype = precisionOf(OP, k, 'stateSpaceLoss');
  const options = readFitOptions(OP, given, ['order', 'seasonal', 'mean', 'exog']);
  const request = readRequest(options);
  const settings = { dtype, ...readLimits(OP, options, { maxIterations: 500, tolerance: 1e-7 }) };
  const pace = new Pace(options);
  const many = isMany(y);
  const [all, tables] = await Promise.all([readAll(OP, y), readExog(options.exog, many ? y.length : null)]);
  tables.forEach((table, i) =>
    checkRows(OP, many ? `y[${i}]` : 'y', all[i]!.length, many ? `exog[${i}]` : 'exog', table),
  );
  return fitEach(k, all, many, {
    op: OP,
    dtype,
    pace,
    *fit(series, index) {
      const table = tables[index];
      const exog = Array.from({ length: table?.columns ?? 0 }, (_, j) =>
        columnOf(table!, j).subarray(series.skipped),
      );
      return arimaModel(yield* estimate(series, exog, request, settings));
    },
    failed: (report) => arimaModel(unfitted(request, report)),
  });
}
