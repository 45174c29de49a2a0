import { momentsOf } from '../math/moments.js';
import { OrthogonalBasis } from '../math/orthogonal-basis.js';

const TREND_DEGREE = 3;
const FREQUENCIES_A_CYCLE = 6;
const FEWEST_CYCLES = 1.5;

/** The peak of the periodogram, once a slow trend is taken out. The times need not be evenly spaced. */
export function strongestPeriod(times: Float64Array, values: ArrayLike<number>): number {
  const { mean, spread } = momentsOf(times);
  const sorted = times.toSorted();
  const span = sorted.at(-1)! - sorted[0]!;
  if (span === 0) return 1;
  const trend = new OrthogonalBasis();
  for (let degree = 0; degree <= TREND_DEGREE; degree++)
    trend.add(
      times.map((time) => ((time - mean) / spread) ** degree),
      1e-6,
    );
  const rest = Float64Array.from(values);
  trend.project(rest);

  const count = Math.max(1, Math.floor((new Set(sorted).size / 2 - FEWEST_CYCLES) * FREQUENCIES_A_CYCLE));
  const [real, imaginary] = [new Float64Array(count), new Float64Array(count)];
  times.forEach((time, i) => {
    const angle = (2 * Math.PI * (time - mean)) / span;
    const turnCos = Math.cos(angle / FREQUENCIES_A_CYCLE);
    const turnSin = Math.sin(angle / FREQUENCIES_A_CYCLE);
    let cos = rest[i]! * Math.cos(FEWEST_CYCLES * angle);
    let sin = rest[i]! * Math.sin(FEWEST_CYCLES * angle);
    for (let f = 0; f < count; f++) {
      real[f]! += cos;
      imaginary[f]! += sin;
      const turned = cos * turnCos - sin * turnSin;
      sin = sin * turnCos + cos * turnSin;
      cos = turned;
    }
  });
  const sizes = real.map((part, f) => Math.hypot(part, imaginary[f]!));
  const peak = sizes.indexOf(sizes.reduce((most, size) => Math.max(most, size)));
  const [before, top, after] = [sizes[peak - 1] ?? NaN, sizes[peak]!, sizes[peak + 1] ?? NaN];
  const between = (after - before) / (2 * (2 * top - before - after)) || 0;
  return span / (FEWEST_CYCLES + (peak + between) / FREQUENCIES_A_CYCLE);
}
