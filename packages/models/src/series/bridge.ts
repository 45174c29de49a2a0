// Fills a series' gaps for starting values and tests, and never for a fit.
import { factorise, solve } from '../math/dense.js';

function forNeighbours(gaps: Float64Array, visit: (before: number, after: number) => void): void {
  for (let t = 1, last = 0; t < gaps.length; t++) {
    if (Number.isNaN(gaps[t])) continue;
    visit(last, t);
    last = t;
  }
}

/** The slope and the season that fit best if the rest is a random walk. Flat if the data cannot tell them apart. */
function fitPath(values: Float64Array, gaps: Float64Array, period: number): (t: number) => number {
  const size = period + 1;
  const [normal, sums] = [new Float64Array(size * size), new Float64Array(size)];
  forNeighbours(gaps, (before, after) => {
    const span = after - before;
    const places = [before % period, after % period, period];
    const weights = [-1, 1, span];
    for (let i = 0; i < 3; i++) {
      sums[places[i]!]! += (weights[i]! * (values[after]! - values[before]!)) / span;
      for (let j = 0; j < 3; j++)
        normal[places[i]! * size + places[j]!]! += (weights[i]! * weights[j]!) / span;
    }
  });
  // The season is 0 at its first place, and at any that is never seen.
  for (let i = 0; i < period; i++) if (i === 0 || normal[i * size + i] === 0) normal[i * size + i]! += 1;
  const factor = factorise(normal, size);
  if (factor.independence < 1e-9) return () => 0;
  const path = solve(factor, sums);
  return (t) => path[period]! * t + path[t % period]!;
}

/**
 * Fills the places where `gaps` is NaN, which the first is not. A straight line would cut across the season, and
 * leave outliers in the differences.
 */
export function bridge(values: Float64Array, gaps: Float64Array, period: number): Float64Array {
  if (!gaps.includes(NaN)) return values;
  const path = fitPath(values, gaps, period);
  const out = values.slice();
  const fill = (from: number, end: number, slope: number): void => {
    for (let t = from + 1; t < end; t++) out[t] = values[from]! + (path(t) - path(from) + slope * (t - from));
  };
  let last = 0;
  forNeighbours(gaps, (before, after) => {
    const unexplained = values[after]! - values[before]! - (path(after) - path(before));
    fill(before, after, unexplained / (after - before));
    last = after;
  });
  fill(last, out.length, 0);
  return out;
}
