import type { Backend, HostArray } from '@loglik/core';

export interface Point {
  x: number;
  y: number;
}

interface Setting {
  lengthScale: number;
  /** A standard deviation. */
  noise: number;
}

export interface Fit {
  /** The posterior of the function, without the noise. */
  curve: { x: number; mean: number; deviation: number }[];
  /** The most likely setting, with its negative log marginal likelihood. The prior has none. */
  best?: Setting & { loss: number };
}

export const WIDTH = 10;

const GRID = Array.from({ length: 201 }, (_, i) => (WIDTH * i) / 200);
const SETTINGS: Setting[] = Array.from({ length: 12 }, (_, i) => 0.3 * 1.25 ** i).flatMap((lengthScale) =>
  [0.05, 0.1, 0.2, 0.4, 0.8].map((noise) => ({ lengthScale, noise })),
);

const kernel = (a: number, b: number, { lengthScale }: Setting): number =>
  Math.exp(-(((a - b) / lengthScale) ** 2) / 2);

const array = (values: number[], ...shape: number[]): HostArray => ({
  data: Float32Array.from(values),
  shape,
});

function covariance(points: readonly Point[], setting: Setting): number[] {
  return points.flatMap((a, i) =>
    points.map((b, j) => kernel(a.x, b.x, setting) + (i === j ? setting.noise ** 2 : 0)),
  );
}

/** Scores every setting in one batched call. */
async function mostLikely(k: Backend, points: readonly Point[]): Promise<Setting & { loss: number }> {
  const [batch, n] = [SETTINGS.length, points.length];
  const priorMeans = { data: new Float32Array(batch * n), shape: [batch, n] };
  const observed = SETTINGS.flatMap(() => points.map(({ y }) => y));
  const covariances = SETTINGS.flatMap((setting) => covariance(points, setting));
  const losses = await k.scope(() =>
    k
      .multivariateGaussianNllLoss(priorMeans, array(observed, batch, n), array(covariances, batch, n, n), {
        reduction: 'none',
        full: true,
      })
      .read(),
  );
  const loss = Math.min(...losses);
  return { ...SETTINGS[losses.indexOf(loss)]!, loss };
}

/** A zero-mean process with a squared-exponential kernel of variance 1. */
export async function fit(k: Backend, points: readonly Point[]): Promise<Fit> {
  const n = points.length;
  if (n === 0) return { curve: GRID.map((x) => ({ x, mean: 0, deviation: 1 })) };
  const best = await mostLikely(k, points);
  const cross = points.flatMap((point) => GRID.map((x) => kernel(point.x, x, best)));
  const weights = await k.scope(() => {
    const factor = k.cholesky(array(covariance(points, best), n, n));
    return k.choleskySolve(array(cross, n, GRID.length), factor).read();
  });
  const curve = GRID.map((x, column) => {
    let [mean, variance] = [0, 1];
    points.forEach(({ y }, row) => {
      const at = row * GRID.length + column;
      mean += weights[at]! * y;
      variance -= weights[at]! * cross[at]!;
    });
    return { x, mean, deviation: Math.sqrt(Math.max(variance, 0)) };
  });
  return { curve, best };
}
