import { invalidArgument, readOptions } from '@loglik/core/backend';
import type { Data } from '../data/numbers.js';
import { readTable } from '../data/table.js';
import { counted } from '../fit/errors.js';
import { type FitReport, type Model, reportOf, save } from '../fit/model.js';
import { summaryOf } from '../fit/summary.js';
import { addScaled, apply } from '../math/dense.js';
import { differencingWeights, unitDrift } from '../series/differences.js';
import { checkFitted } from '../series/fit-each.js';
import {
  type Forecast,
  forecast,
  type ForecastOptions,
  type NextState,
  readHorizon,
} from '../series/forecast.js';
import { nameOf, type Orders, POLYNOMIALS } from './order.js';
import { ArimaSystem } from './system.js';

export interface ArimaParameters extends Orders {
  readonly ar: Float64Array;
  /** With a plus sign, as in R and statsmodels. */
  readonly ma: Float64Array;
  readonly seasonalAr: Float64Array;
  readonly seasonalMa: Float64Array;
  /** Of the differenced series, once `exog` is taken out. 0 if it was not fitted. */
  readonly mean: number;
  /** Of the columns of `exog`. */
  readonly coefficients: Float64Array;
  /** Of the shocks. */
  readonly variance: number;
  /** Of `ar`, `ma`, `seasonalAr`, `seasonalMa`, `mean` if it was fitted, `coefficients` and `variance`, in a row. */
  readonly standardErrors: Float64Array;
  /** Each value less its one-step forecast. NaN where it is missing, or is used up by differencing. */
  readonly residuals: Float64Array;
}

export interface ArimaForecastOptions extends ForecastOptions {
  /** The regressors' rows for these steps, if the fit had any. */
  exog?: Data;
}

export interface ArimaModel extends Model, ArimaParameters {
  forecast(steps: number, options?: ArimaForecastOptions): Promise<Forecast>;
}

export interface ArimaState extends FitReport, ArimaParameters {
  readonly hasMean: boolean;
  readonly next: NextState;
}

async function regressionAhead(
  coefficients: Float64Array,
  exog: unknown,
  steps: number,
): Promise<Float64Array> {
  if (coefficients.length === 0) {
    if (exog != null) throw invalidArgument('forecast', 'exog is given, but the fit had none');
    return new Float64Array(steps);
  }
  const table = exog == null ? null : await readTable('forecast', 'exog', exog, coefficients.length);
  if (table?.rows !== steps)
    throw invalidArgument(
      'forecast',
      `the fit had exog, so exog must have ${counted(steps, 'row')}, one a step, got ${table?.rows ?? 'none'}`,
    );
  return apply(table.values, coefficients, steps);
}

async function forecastArima(state: ArimaState, givenSteps: unknown, given: unknown): Promise<Forecast> {
  const options = readOptions('forecast', given, ['level', 'exog']);
  const [steps, level] = readHorizon(givenSteps, options);
  checkFitted('forecast', state);
  const weights = differencingWeights(state.order[1], state.seasonal[1], state.seasonal[3]);
  const known = await regressionAhead(state.coefficients, options.exog, steps);
  addScaled(known, state.mean, unitDrift(weights, steps, 0));
  const form = new ArimaSystem(state, weights);
  form.set(
    POLYNOMIALS.flatMap((name) => [...state[name]]),
    state.variance,
  );
  return forecast(form.system, state.next, known, level);
}

function summarise(state: ArimaState): string {
  const rows = [
    ...POLYNOMIALS.flatMap((name) => Array.from(state[name], (value, i) => [`${name}${i + 1}`, value])),
    ...(state.hasMean ? [['mean', state.mean]] : []),
    ...Array.from(state.coefficients, (value, j) => [`exog${j}`, value]),
    ['variance', state.variance],
  ];
  const header = ['', 'estimate', 'standard error'];
  return summaryOf(nameOf(state), state, [
    header,
    ...rows.map((row, i) => [...row, state.standardErrors[i]!]),
  ]);
}

export function arimaModel(state: ArimaState): ArimaModel {
  const {
    order,
    seasonal,
    ar,
    ma,
    seasonalAr,
    seasonalMa,
    mean,
    coefficients,
    variance,
    standardErrors,
    residuals,
  } = state;
  return {
    order,
    seasonal,
    ar,
    ma,
    seasonalAr,
    seasonalMa,
    mean,
    coefficients,
    variance,
    standardErrors,
    residuals,
    ...reportOf(state),
    forecast: (steps, options) => forecastArima(state, steps, options),
    summary: () => summarise(state),
    toJSON: () => save('arima', state),
  };
}
