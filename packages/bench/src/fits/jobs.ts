// Whole jobs, on simulated data in the sizes of well-known data sets.
import { randomLcg, randomNormal, randomPoisson } from 'd3-random';

export interface Values {
  data: number[];
  shape: number[];
}

export interface Job {
  name: string;
  fit: 'fitStructural' | 'fitArima' | 'fitRegression' | 'fitClassifier' | 'fitGaussianProcess';
  /** A time series job has one for each series, and the others have x and y. */
  operands: Values[];
  isNarrow?: boolean;
  options: {
    order?: number[];
    seasonal?: number[];
    trend?: 'linear';
    period?: number;
    family?: 'poisson' | 'binomial';
  };
}

/** A fit's least time, and its log-likelihood, less any penalty. */
export interface Outcome {
  milliseconds: number;
  /** `null` where a peer gives none, or fits another model to the same end. */
  score: number | null;
}

const range = <T>(length: number, make: (i: number) => T): T[] => Array.from({ length }, (_, i) => make(i));
const column = (data: number[]): Values => ({ data, shape: [data.length] });
const table = (rows: number[][]): Values => ({ data: rows.flat(), shape: [rows.length, rows[0]!.length] });

export function fitJobs(): Job[] {
  const uniform = randomLcg(1);
  const normal = randomNormal.source(uniform)();
  const poisson = randomPoisson.source(uniform);

  function arma(length: number, [first = 0, second = 0]: number[], ma: number): number[] {
    let [latest, earlier, shock] = [0, 0, 0];
    return range(length, () => {
      [latest, earlier] = [first * latest + second * earlier + ma * shock + (shock = normal()), latest];
      return latest;
    });
  }
  function summed(steps: number[]): number[] {
    let total = 0;
    return steps.map((step) => (total += step));
  }
  function classes(count: number, rows: number, width: number, apart: number): Values[] {
    const centres = range(count, () => range(width, () => apart * normal()));
    const x = range(rows, (i) => centres[i % count]!.map((centre) => (centre + normal()) / 8));
    return [table(x), column(range(rows, (i) => i % count))];
  }

  const level = summed(range(100, normal)).map((value) => value + 3 * normal());
  const monthly = summed(range(516, normal)).map(
    (value, t) => value + t / 2 + 9 * Math.sin((Math.PI * t) / 6) + normal(),
  );
  const walks = range(200, (i) => column(summed(arma(151 + (i % 50), [0.5], 0.4))));
  const x = range(20_000, () => range(9, normal));
  const linear = x.map((row) => row.reduce((sum, value, j) => sum + value / (j + 3), 0.5));
  const points = range(400, () => range(10, normal));
  const heights = points.map(([a, b, c]) => Math.sin(a!) + (b! * c!) / 2 + normal() / 2);
  const job = (name: string, fit: Job['fit'], operands: Values[], options: Job['options'] = {}): Job => ({
    name,
    fit,
    operands,
    options,
  });
  return [
    job('Local level, 100 steps', 'fitStructural', [column(level)]),
    job('Trend and season, 516 months', 'fitStructural', [column(monthly)], { trend: 'linear', period: 12 }),
    job('ARMA(2, 1), 300 steps', 'fitArima', [column(arma(300, [1.3, -0.6], 0.3))], { order: [2, 0, 1] }),
    job('Seasonal ARIMA, 516 months', 'fitArima', [column(monthly)], {
      order: [1, 1, 1],
      seasonal: [0, 1, 1, 12],
    }),
    job('ARIMA(1, 1, 1), 200 series', 'fitArima', walks, { order: [1, 1, 1] }),
    job(
      'Poisson regression, 20,000 × 9',
      'fitRegression',
      [table(x), column(linear.map((value) => poisson(Math.exp(value))()))],
      { family: 'poisson' },
    ),
    job(
      'Logistic regression, 20,000 × 9',
      'fitRegression',
      [table(x), column(linear.map((value) => Number(uniform() * (1 + Math.exp(-value)) < 1)))],
      { family: 'binomial' },
    ),
    job('10 classes, 1,800 × 64', 'fitClassifier', classes(10, 1800, 64, 0.5)),
    {
      ...job('50 classes, 10,000 × 256, float32', 'fitClassifier', classes(50, 10_000, 256, 0.15)),
      isNarrow: true,
    },
    job('Gaussian process, 400 × 10', 'fitGaussianProcess', [table(points), column(heights)]),
  ];
}

/** The least of up to 20 runs, of which there are at least two, and no more after `seconds`. */
export async function timeFit(
  seconds: number,
  fit: () => Promise<number | null> | number | null,
): Promise<Outcome> {
  let [milliseconds, spent] = [Infinity, 0];
  for (let run = 1; ; run++) {
    const start = performance.now();
    const score = await fit();
    const time = performance.now() - start;
    milliseconds = Math.min(milliseconds, time);
    spent += time / 1000;
    if (run === 20 || (run >= 2 && spent > seconds)) return { milliseconds, score };
  }
}
