import type { StateSpaceModel } from '@loglik/core';
import { expect, test } from 'vitest';
import { eachBackend } from './backends.js';
import { expectRefusal, untyped } from './helpers.js';

// prettier-ignore
const TREND = {
  transition: [[1, 1], [0, 1]],
  processNoise: [[0.02, 0], [0, 0.001]],
  observation: [[1, 0]],
  observationNoise: [[0.01]],
  initialMean: [0, 0],
  initialCovariance: [[1, 0], [0, 1]],
} satisfies StateSpaceModel;

const wave = (steps: number) => ({
  data: Float32Array.from({ length: steps }, (_, t) => Math.sin(t / 7) + 0.1 * Math.sin(t * t)),
  shape: [steps, 1],
});

const vague = (variance: number) => ({
  ...TREND,
  initialCovariance: TREND.initialCovariance.map((row) => row.map((x) => x * variance)),
});

/** The trend's loss after two steps from a start that knows nothing, for which those two give the state. */
function diffuseLoss(y: Float32Array): number {
  const [q, r, h] = [0.02, 0.001, 0.01];
  let [level, slope, pLevel, pBoth, pSlope, loss] = [y[1]!, y[1]! - y[0]!, h, h, 2 * h + q + r, 0];
  for (const value of y.subarray(2)) {
    [level, pLevel, pBoth, pSlope] = [
      level + slope,
      pLevel + 2 * pBoth + pSlope + q,
      pBoth + pSlope,
      pSlope + r,
    ];
    const [error, variance] = [value - level, pLevel + h];
    loss += (Math.log(variance) + error ** 2 / variance) / 2;
    [level, slope] = [level + (pLevel / variance) * error, slope + (pBoth / variance) * error];
    [pLevel, pBoth, pSlope] = [
      (pLevel * h) / variance,
      (pBoth * h) / variance,
      pSlope - pBoth ** 2 / variance,
    ];
  }
  return loss;
}

eachBackend(({ name, k, isSoftwareGpu }) => {
  test('a trend in float32 starts as vaguely as the docs say', async () => {
    const series = wave(50);
    const [variance, allowance] = name === 'webgpu' ? [100, 1e-3] : [1e6, 1e-6];
    const loss = await k.scope(() => k.stateSpaceLoss(series, vague(variance), { burnIn: 2 }).item());
    expect(Math.abs(loss / diffuseLoss(series.data) - 1)).toBeLessThan(allowance);
  });

  test('a filter goes on from its next state', async () => {
    const { data } = wave(30);
    const part = (from: number, to: number) => ({ data: data.subarray(from, to), shape: [to - from, 1] });
    const [whole, rest] = await Promise.all(
      k.scope(() => {
        const { nextMean: initialMean, nextCovariance: initialCovariance } = k.kalmanFilter(
          part(0, 20),
          TREND,
        );
        return [
          k.kalmanFilter(part(0, 30), TREND).mean.read(),
          k.kalmanFilter(part(20, 30), { ...TREND, initialMean, initialCovariance }).mean.read(),
        ];
      }),
    );
    expect([...rest!]).toEqual([...whole!.subarray(40)].map((value) => expect.closeTo(value, 5)));
  });

  test('a long series keeps its covariances and its gradients', { timeout: 120_000 }, async () => {
    const steps = isSoftwareGpu ? 20_000 : 1_000_000;
    const series = wave(steps);
    const [filtered, smoothed, loss] = await Promise.all(
      k.scope(() => [
        k.kalmanFilter(series, TREND).covariance.read(),
        k.kalmanSmoother(series, TREND).covariance.read(),
        k.stateSpaceLoss(series, vague(100), { burnIn: 2 }).read(),
      ]),
    );
    for (const covariances of [filtered!, smoothed!]) {
      const [early, late] = [covariances.subarray(4000, 4004), covariances.subarray(-4004, -4000)];
      expect([...late]).toEqual([...early].map((value) => expect.closeTo(value, 7)));
      expect(
        covariances.every((value, i) =>
          i % 4 === 1 ? value === covariances[i + 1] : i % 4 === 2 || value > 0,
        ),
      ).toBe(true);
    }
    expect(loss![0]! / diffuseLoss(series.data)).toBeCloseTo(1, 4);

    // Scaling every covariance changes the loss by half the count of numbers, less half their weighted squares.
    using step = k.stateSpaceLossWithGrad(series, TREND);
    const [byY, byQ, byH, byP] = await Promise.all(
      [step.grad, step.gradProcessNoise, step.gradObservationNoise, step.gradInitialCovariance].map((each) =>
        each.read(),
      ),
    );
    const squares = series.data.reduce((sum, y, t) => sum + y * byY![t]!, 0);
    const alongScale = 0.02 * byQ![0]! + 0.001 * byQ![3]! + 0.01 * byH![0]! + byP![0]! + byP![3]!;
    expect((2 * alongScale + squares) / steps).toBeCloseTo(1, 3);
  });

  test.for([
    [[1, 2, 3], {}, 'INVALID_ARGUMENT', 'give it the shape [3, 1]'],
    [[[1, 2]], {}, 'INVALID_ARGUMENT', 'observation must be [..., 2, 2]'],
    [[[1]], { processNoise: undefined }, 'INVALID_ARGUMENT', 'model must have processNoise'],
    [[[1]], { process_noise: 1 }, 'INVALID_ARGUMENT', 'use processNoise'],
    [[[1]], { transition: [[1, 2]] }, 'INVALID_ARGUMENT', 'transition must be square'],
    [
      [[1], [2]],
      {
        drift: [
          [0, 0],
          [0, 0],
          [0, 0],
        ],
      },
      'INVALID_ARGUMENT',
      'to vary in time',
    ],
    [
      [[[1]], [[2]]],
      {
        initialMean: [
          [0, 0],
          [0, 0],
          [0, 0],
        ],
      },
      'INVALID_ARGUMENT',
      'do not broadcast',
    ],
    [[Array(65).fill(0)], {}, 'UNSUPPORTED', 'the limit is 64'],
  ] as const)('the series %j with %j is refused', ([series, change, code, words]) => {
    expectRefusal(() => k.kalmanFilter(untyped(series), untyped({ ...TREND, ...change })), code, words);
  });
});
