import { factorise, solve } from '../math/dense.js';
import { degreesOf, type Orders } from './order.js';
import { extend, scaleRoots, toPartials } from './partial-correlations.js';

/** Σ a[t - lagA] · b[t - lagB], with zeros before the start. */
export function laggedProduct(a: Float64Array, lagA: number, b: Float64Array, lagB: number): number {
  let sum = 0;
  for (let t = Math.max(lagA, lagB); t < a.length; t++) sum += a[t - lagA]! * b[t - lagB]!;
  return sum;
}

/** The errors of a long autoregression, which stand in for the shocks. */
function shocksOf(values: Float64Array, degree: number): Float64Array {
  const covariances = [laggedProduct(values, 0, values, 0)];
  const ar: number[] = [];
  let variance = covariances[0]!;
  for (let lag = 1; lag <= degree; lag++) {
    let rest = laggedProduct(values, 0, values, lag);
    covariances.push(rest);
    for (let i = 1; i < lag; i++) rest -= ar[i - 1]! * covariances[lag - i]!;
    extend(ar, rest / variance);
    variance -= (rest * rest) / variance;
  }
  const shocks = new Float64Array(values.length);
  for (let t = 0; t < values.length; t++) {
    let shock = values[t]!;
    for (let i = Math.min(t, degree); i > 0; i--) shock -= ar[i - 1]! * values[t - i]!;
    shocks[t] = shock;
  }
  return shocks;
}

function anglesOf(given: number[]): number[] {
  for (let coefficients = given; ; coefficients = scaleRoots(coefficients, 0.97)) {
    const partials = toPartials(coefficients, 0.98);
    if (partials) return partials.map(Math.asin);
  }
}

/** Hannan and Rissanen's regression on earlier values and shocks, as `AngleLikelihood`'s parameters. */
export function startingAngles(values: Float64Array, orders: Orders, size: number): Float64Array {
  const x = new Float64Array(size);
  const degrees = degreesOf(orders);
  const [p, q, P, Q] = degrees;
  const period = orders.seasonal[3];
  const reach = Math.max(8, p + P * period + 3 * (q + Q * period));
  const shocks = q + Q > 0 ? shocksOf(values, Math.min(reach, Math.floor(values.length / 3))) : values;
  const terms: { source: Float64Array; lag: number }[] = [];
  degrees.forEach((degree, i) => {
    for (let j = 1; j <= degree; j++)
      terms.push({ source: i % 2 ? shocks : values, lag: i < 2 ? j : j * period });
  });
  const n = terms.length;
  const gram = Array<number>(n * n).fill(0);
  terms.forEach(({ source, lag }, i) => {
    for (let j = 0; j <= i; j++)
      gram[i * n + j] = laggedProduct(source, lag, terms[j]!.source, terms[j]!.lag);
  });
  const factor = factorise(gram, n);
  if (!(factor.independence > 1e-8)) return x;
  const moments = terms.map(({ source, lag }) => laggedProduct(values, 0, source, lag));
  const found = Array.from(solve(factor, moments));
  let first = 0;
  degrees.forEach((degree, i) => {
    if (degree > 0)
      x.set(anglesOf(found.slice(first, first + degree).map((value) => (i % 2 ? -value : value))), first);
    first += degree;
  });
  const explained = found.reduce((sum, value, i) => sum + value * moments[i]!, 0) / values.length;
  x[size - 1] = Math.log(Math.max(1 - explained, 1e-3)) / Math.SQRT2;
  return x;
}
