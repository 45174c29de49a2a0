import { momentsOf } from '../math/moments.js';
import { difference, differencingWeights } from '../series/differences.js';
import { isRounding, type Series } from '../series/read.js';
import { laggedProduct } from './start.js';

/** The 5% point of the test of Kwiatkowski, Phillips, Schmidt and Shin for a constant level. */
const KPSS_LIMIT = 0.463;
/** Hyndman and Athanasopoulos's limit on the share of the variance about the trend that the season explains. */
const STRONG_SEASON = 0.64;

function standardised(values: Float64Array): Float64Array {
  const { mean, spread } = momentsOf(values);
  return values.map((value) => (value - mean) / spread);
}

/** Newey and West's, with Bartlett's window, of values whose mean is 0. */
function longRunVariance(values: Float64Array): number {
  const lags = Math.floor(4 * (values.length / 100) ** 0.25);
  let sum = laggedProduct(values, 0, values, 0);
  for (let lag = 1; lag <= lags; lag++)
    sum += 2 * (1 - lag / (lags + 1)) * laggedProduct(values, 0, values, lag);
  return sum / values.length;
}

function kpss(given: Float64Array): number {
  const values = standardised(given);
  let [total, squares] = [0, 0];
  for (const value of values) squares += (total += value) ** 2;
  return squares / values.length ** 2 / longRunVariance(values);
}

/** Whether the mean is many standard errors from 0. */
export function drifts(values: Float64Array): boolean {
  const { mean, spread, count } = momentsOf(values);
  return Math.abs(mean) > 4 * spread * Math.sqrt(longRunVariance(standardised(values)) / count);
}

/** By the classical decomposition, whose trend is a moving average over one season. */
export function seasonalDifferences(values: Float64Array, period: number, series: Series): number {
  const half = Math.floor(period / 2);
  if (values.length < 2 * period + 2 * half) return 0;
  const detrended = values.subarray(half, -half).map((value, t) => {
    if (Number.isNaN(series.values[t + half])) return NaN;
    let sum = 0;
    for (let i = 0; i <= 2 * half; i++)
      sum += (value - values[t + i]!) / (period % 2 === 0 && i % period === 0 ? 2 : 1);
    return sum / period;
  });
  const { spread } = momentsOf(detrended);
  if (isRounding(spread, series)) return 0;
  let [unexplained, spare] = [0, 0];
  for (let phase = 0; phase < period; phase++) {
    const own = momentsOf(detrended.filter((_, t) => t % period === phase));
    unexplained += own.count * (own.spread / spread) ** 2;
    spare += Math.max(own.count - 1, 0);
  }
  return Number(spare > 0 && 1 - unexplained / spare > STRONG_SEASON);
}

/** `values` has had its seasonal differences. `fitsMean` says whether a model with so many more would have a mean. */
export function plainDifferences(
  values: Float64Array,
  series: Series,
  fitsMean: (d: number) => boolean,
): number {
  for (let d = 0; ; d++) {
    const rest = difference(values, differencingWeights(d, 0, 0));
    if (d === 2 || rest.length < 4) return d;
    const { mean, spread } = momentsOf(rest);
    // A straight line is stationary after one difference, but only a mean or a second one carries it on.
    if (isRounding(spread, series) ? fitsMean(d) || isRounding(Math.abs(mean), series) : isLevel(rest))
      return d;
  }
}

/** The test has no power on a dozen values, so those that only rise or only fall count as a trend too. */
function isLevel(values: Float64Array): boolean {
  const steps = difference(values, [1]);
  return kpss(values) <= KPSS_LIMIT && !steps.every((step) => step > 0) && !steps.every((step) => step < 0);
}
