import * as v from 'valibot';
import { armaStatesOf, coefficientCount, degreesOf, lagsOf, POLYNOMIALS } from '../arima/order.js';
import { MOST_STATES } from '../series/system.js';
import { statesOf } from '../structural/system.js';

const finite = v.pipe(v.number(), v.finite());
const notNegative = v.pipe(finite, v.minValue(0));
const whole = (most: number = 2 ** 31): v.GenericSchema<number> =>
  v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(most));
/** JSON has no NaN or infinity, so they are written as text. */
const anyNumber = v.union([
  v.number(),
  v.pipe(v.picklist(['NaN', 'Infinity', '-Infinity']), v.transform(Number)),
]);

function floats<Input>(entry: v.GenericSchema<Input, number>): v.GenericSchema<Input[], Float64Array> {
  return v.pipe(
    v.array(entry),
    v.transform((numbers) => Float64Array.from(numbers)),
  );
}

const report = {
  logLikelihood: anyNumber,
  aic: anyNumber,
  converged: v.boolean(),
  iterations: whole(),
  warnings: v.array(v.string()),
};
const next = v.object({ mean: floats(finite), covariance: floats(finite) });
const degree = whole(1000);

export const SCHEMAS = {
  regression: v.object({
    ...report,
    family: v.picklist(['gaussian', 'binomial', 'poisson']),
    intercept: v.boolean(),
    names: v.array(v.string()),
    coefficients: floats(finite),
    standardErrors: floats(anyNumber),
  }),
  classifier: v.object({
    ...report,
    classes: v.pipe(v.union([v.array(finite), v.array(v.string()), v.array(v.boolean())]), v.minLength(2)),
    weights: floats(finite),
    bias: floats(finite),
    objective: finite,
    centres: floats(finite),
    scales: floats(v.pipe(finite, v.gtValue(0))),
  }),
  temperature: v.object({ ...report, temperature: v.pipe(finite, v.gtValue(0)), loss: anyNumber }),
  gaussianProcess: v.object({
    ...report,
    kernel: v.looseObject({ type: v.string() }),
    noise: notNegative,
    jitter: notNegative,
    x: floats(finite),
    columns: v.pipe(whole(), v.minValue(1)),
    y: v.pipe(floats(finite), v.minLength(1)),
  }),
  arima: v.object({
    ...report,
    order: v.strictTuple([degree, whole(4), degree]),
    seasonal: v.strictTuple([degree, whole(4), degree, degree]),
    ar: floats(anyNumber),
    ma: floats(anyNumber),
    seasonalAr: floats(anyNumber),
    seasonalMa: floats(anyNumber),
    hasMean: v.boolean(),
    mean: finite,
    coefficients: floats(finite),
    variance: anyNumber,
    standardErrors: floats(anyNumber),
    residuals: floats(anyNumber),
    next,
  }),
  structural: v.object({
    ...report,
    trend: v.picklist(['level', 'linear']),
    period: v.nullable(v.pipe(whole(MOST_STATES), v.minValue(2))),
    variances: v.object({ observation: anyNumber, level: anyNumber, slope: anyNumber, seasonal: anyNumber }),
    series: floats(anyNumber),
    unit: anyNumber,
    next,
  }),
} as const;

export type Kind = keyof typeof SCHEMAS;
export type Stored<K extends Kind> = v.InferOutput<(typeof SCHEMAS)[K]>;

/** A field, with the length that the other fields ask of it. */
type Length = readonly [name: string, values: ArrayLike<unknown>, wanted: number];

/** A series that could not be fitted has no state. */
function nextLengths(
  { next: { mean, covariance }, logLikelihood }: Stored<'arima' | 'structural'>,
  states: number,
): Length[] {
  const wanted = Number.isNaN(logLikelihood) ? 0 : states;
  return [
    ['next.mean', mean, wanted],
    ['next.covariance', covariance, wanted ** 2],
  ];
}

export const LENGTHS: { readonly [K in Kind]: (state: Stored<K>) => Length[] } = {
  regression: ({ names, intercept, coefficients, standardErrors }) => [
    ['coefficients', coefficients, names.length + Number(intercept)],
    ['standardErrors', standardErrors, coefficients.length],
  ],
  classifier: ({ classes, weights, bias, centres, scales }) => [
    ['weights', weights, classes.length * centres.length],
    ['bias', bias, classes.length],
    ['scales', scales, centres.length],
  ],
  temperature: () => [],
  gaussianProcess: ({ x, y, columns }) => [['x', x, y.length * columns]],
  arima: (state) => [
    ...POLYNOMIALS.map((name, i): Length => [name, state[name], degreesOf(state)[i]!]),
    [
      'standardErrors',
      state.standardErrors,
      coefficientCount(state) + Number(state.hasMean) + state.coefficients.length + 1,
    ],
    ...nextLengths(state, armaStatesOf(state) + lagsOf(state)),
  ],
  structural: (state) => nextLengths(state, statesOf(state)),
};
