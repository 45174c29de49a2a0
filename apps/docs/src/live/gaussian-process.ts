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

const array = (values: number[], ...shape: number[]): HostArray => ({
  data: Float32Array.from(values),
  shape,
});

/** Scores every setting in one batched call. */
async function mostLikely(k: Backend, points: readonly Point[]): Promise<Setting & { loss: number }> {
  const [batch, n] = [SETTINGS.length, points.length];
  const observed = SETTINGS.flatMap(() => points.map(({ y }) => y));
  // A batch shares its kernel, so each length scale goes into the points.
  const places = SETTINGS.flatMap(({ lengthScale }) => points.map(({ x }) => x / lengthScale));
  const variances = SETTINGS.flatMap(({ noise }) => points.map(() => noise ** 2));
  const options = { noise: array(variances, batch, n), reduction: 'none', full: true } as const;
  const losses = await k.scope(() =>
    k
      .gaussianProcessLoss(array(observed, batch, n), array(places, batch, n, 1), { type: 'rbf' }, options)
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
  const kernel = { type: 'rbf', lengthscale: best.lengthScale } as const;
  const places = array(
    points.map(({ x }) => x),
    n,
    1,
  );
  const [cross, weights] = await Promise.all(
    k.scope(() => {
      const toGrid = k.kernelMatrix(places, array(GRID, GRID.length, 1), kernel);
      const factor = k.cholesky(k.kernelMatrix(places, places, kernel), { jitter: best.noise ** 2 });
      return [toGrid.read(), k.choleskySolve(toGrid, factor).read()] as const;
    }),
  );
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
