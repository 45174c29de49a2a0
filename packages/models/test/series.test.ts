import { fitArima, fitStructural } from '@loglik/models';
import { describe, expect, test } from 'vitest';
import { arma, backend, expectNear, normals, range, summed } from './helpers.js';

const k = await backend();
const normal = normals(4);
const season = [3, -1, 0, -2];
const y = summed(arma(120, normal, [0.5])).map((value, t) =>
  t === 70 ? null : value + season[t % 4] + normal(),
);

describe.for([
  ['ARIMA', (series) => fitArima(k, series, { order: [1, 1, 0], seasonal: [0, 1, 1, 4] })],
  ['automatic ARIMA', (series) => fitArima(k, series, { order: 'auto', seasonal: 4 })],
  ['a structural model', (series) => fitStructural(k, series, { trend: 'linear', period: 4 })],
])('%s', ([, fit]) => {
  test.for([
    [1e-6, 0],
    [1e6, 0],
    [1, 1.7e9],
  ])('is the same in units of %d, offset by %d', async ([unit, offset]) => {
    const plain = await (await fit(y)).forecast(8);
    const { mean, variance } = await (
      await fit(y.map((value) => value && value * unit + offset))
    ).forecast(8);
    expectNear(
      mean.map((value) => (value - offset) / unit),
      plain.mean,
      0,
      2e-3,
    );
    expectNear(
      variance.map((value) => value / unit ** 2),
      plain.variance,
      2e-3,
    );
  });

  test.for([
    ['a constant', () => 0.1],
    ['zero', () => 0],
    ['a line', (t) => 5 + 0.1 * t],
    ['a line and a season', (t) => 1e9 + t + 30 * season[t % 4]],
  ])('carries on %s', async ([, at]) => {
    for (const gap of [-1, 9]) {
      const model = await fit(range(40, (t) => (t === gap ? null : at(t))));
      const { mean, lower, upper } = await model.forecast(6);
      for (const edge of [mean, lower, upper])
        expectNear(
          edge,
          range(6, (h) => at(40 + h)),
          0,
          1e-3,
        );
      expect(model.warnings.join()).toMatch(/exactly|edge of stationarity/);
    }
  });

  test('takes null, undefined and NaN as missing, at either end too', async () => {
    const plain = await (await fit(y)).forecast(5);
    const model = await fit([undefined, NaN, ...y.map((value) => value ?? undefined), null, null]);
    expectNear((await model.forecast(3)).mean, plain.mean.slice(2), 0, 0.3);
    expectNear((await model.forecast(3)).variance, plain.variance.slice(2), 0.05);
  });

  test('fits many series as each alone, and one that fails spoils no other', async () => {
    const good = [y, Float64Array.from(y.slice(0, 65)), y.slice(10, 100)];
    const models = await fit([good[0], [1, 2], good[1], [null, null], [...y, Infinity], good[2]]);
    for (const [i, at] of [0, 2, 5].entries())
      expectNear(models[at].logLikelihood, (await fit(good[i])).logLikelihood, 1e-7);
    const reasons = [/y\[1\] has 2 values/, /y\[3\] has no values/, /y\[4\] at row 120 must be finite/];
    for (const [i, at] of [1, 3, 4].entries()) {
      expect(models[at]).toMatchObject({ converged: false, warnings: [expect.stringMatching(reasons[i])] });
      await expect(models[at].forecast(1)).rejects.toThrow(reasons[i]);
    }
  });
});

test('short series get forecasts near their values, or a clear refusal', async () => {
  const short = range(300, (i) => range(3 + (i % 10), (t) => 100 + normal() + (i % 3) * t));
  for (const models of [
    await fitArima(k, short),
    await fitArima(k, short, { order: [1, 1, 1] }),
    await fitStructural(k, short),
  ]) {
    for (const [i, model] of models.entries()) {
      if (Number.isNaN(model.logLikelihood))
        expect(model.warnings[0]).toMatch(/has [34] values, and .* needs at least/);
      else expectNear((await model.forecast(1)).mean, short[i].at(-1), 0, 12);
    }
  }
});

test('a noisy trend is carried on, and its missing drift is named', async () => {
  const trend = range(80, (t) => 2 * t + normal());
  const model = await fitArima(k, trend);
  expectNear((await model.forecast(10)).mean.at(-1), 178, 0, 8);
  expect(model.warnings.join()).toMatch(/mean: true/);
  expectNear((await fitArima(k, trend, { mean: true })).mean, 2, 0.02);
});

test('a smooth wave is given to the slope, which is the higher peak', async () => {
  const { variances } = await fitStructural(k, arma(300, normal, [1.4, -0.7]), { trend: 'linear' });
  expect(variances.slope).toBeGreaterThan(10 * variances.level);
});

test('a season with a place that is never seen is fitted, with a warning', async () => {
  const model = await fitStructural(
    k,
    y.map((value, t) => (t % 4 === 3 ? null : value)),
    { period: 4 },
  );
  expect(model.warnings).toEqual([expect.stringMatching(/no value/)]);
  const { variance } = await model.forecast(4);
  expect([...variance].map((each) => each > 1e6)).toEqual([false, false, false, true]);
});

test('residuals are the one-step errors, in the series’ places', async () => {
  const walk = [null, 1, 3, 2, null, 6, 5, 9];
  const { residuals, variance } = await fitArima(k, walk, { order: [0, 1, 0] });
  expectNear(residuals, [NaN, NaN, 2, -1, NaN, 4, -1, 4], 1e-6);
  expectNear(variance, (4 + 1 + 16 / 2 + 1 + 16) / 5, 1e-3);
});

test('a regressor that is a Unix time costs no digits, and one that repeats is refused', async () => {
  const values = arma(100, normal, [0.5]).map((value, t) => value + t / 10);
  const fit = (exog) => fitArima(k, values, { order: [1, 0, 0], exog });
  const [plain, model] = [await fit(range(100)), await fit(range(100, (t) => 1.7e9 + 60 * t))];
  expectNear(
    [model.coefficients[0] * 60, model.standardErrors[2] * 60],
    [plain.coefficients[0], plain.standardErrors[2]],
    1e-5,
  );
  await expect(fit(range(100, (t) => [t, 3 * t + 1]))).rejects.toThrow(/column 1 of exog adds nothing/);
  await expect(model.forecast(2)).rejects.toThrow(/exog must have 2 rows/);
});

test.for([
  [
    'ARIMA(1, 1, 1)',
    () => summed(arma(306, normal, [0.6], [0.3])),
    (all) => fitArima(k, all, { order: [1, 1, 1] }),
  ],
  [
    'ARIMA(0, 2, 1)',
    () => summed(summed(arma(306, normal, [], [-0.5]))),
    (all) => fitArima(k, all, { order: [0, 2, 1] }),
  ],
  [
    'a local level',
    () => summed(arma(306, normal)).map((level) => level + 2 * normal()),
    (all) => fitStructural(k, all),
  ],
])('95%% bands of %s cover about 95%%, one and six steps ahead', async ([, draw, fit]) => {
  const all = range(1500, draw);
  const models = await fit(all.map((series) => series.slice(0, 300)));
  const bands = await Promise.all(models.map((model) => model.forecast(6)));
  const covered = (h) =>
    bands.filter(({ lower, upper }, i) => lower[h] < all[i][300 + h] && all[i][300 + h] < upper[h]).length /
    1500;
  expect(models.filter(({ converged }) => !converged)).toEqual([]);
  expectNear([covered(0), covered(5)], [0.95, 0.95], 0, 0.02);
});

test.for([
  ['2,0,0', () => arma(600, normal, [0.6, -0.4])],
  ['0,1,1', () => summed(arma(600, normal, [], [0.6]))],
  ['1,1,0', () => summed(arma(600, normal, [-0.6]))],
])("'auto' finds the order %s far more often than any other", async ([order, draw]) => {
  const models = await fitArima(k, range(60, draw), { order: 'auto' });
  expect(models.filter((model) => model.order.join() === order).length).toBeGreaterThan(30);
});

test("'auto' differences a strong season", async () => {
  const model = await fitArima(
    k,
    arma(200, normal).map((value, t) => value + 5 * season[t % 4]),
    { seasonal: 4 },
  );
  expect(model.seasonal).toEqual([expect.any(Number), 1, expect.any(Number), 4]);
  expectNear(
    (await model.forecast(4)).mean,
    season.map((effect) => 5 * effect),
    0,
    1,
  );
});

describe('a series with gaps', () => {
  const noise = normals(9);
  // A normal is over 1.28 in a tenth of draws, and over 0 in half.
  const withGaps = (series, limit = 1.28) => series.map((value) => (noise() > limit ? null : value));
  const withSeason = (series) => series.map((value, t) => value && value + 300 * season[t % 4]);

  test.for([
    ['ARIMA', (series) => fitArima(k, series, { order: [0, 1, 1], seasonal: [0, 1, 1, 4] })],
    ['a structural model', (series) => fitStructural(k, series, { trend: 'linear', period: 4 })],
  ])('has the same peak under %s, however large its season', async ([, fit]) => {
    const plain = withGaps(summed(arma(120, noise, [], [0.5])));
    const [small, large] = [await fit(plain), await fit(withSeason(plain))];
    expect(large.converged).toBe(true);
    expectNear(large.logLikelihood, small.logLikelihood, 0, 1e-5);
  });

  test.for([
    ['a tenth', 1.28],
    ['half', 0],
  ])("is differenced by 'auto' as if whole, with %s missing", async ([, limit]) => {
    const whole = range(20, () => withSeason(summed(arma(120, noise).map((step) => step + 0.1))));
    const differences = async (series) =>
      (await fitArima(k, series, { seasonal: 4, maxIterations: 1 })).map(
        ({ order, seasonal }) => `${order[1]},${seasonal[1]}`,
      );
    const expected = await differences(whole);
    const found = await differences(whole.map((series) => withGaps(series, limit)));
    expect(found.filter((each, i) => each === expected[i]).length).toBeGreaterThanOrEqual(19);
  });

  test('has its missing drift named', async () => {
    const trend = withGaps(withSeason(range(120, (t) => 0.5 * t + noise())));
    const model = await fitArima(k, trend, { order: [0, 0, 1], seasonal: [0, 1, 0, 4] });
    expect(model.warnings.join()).toMatch(/clear drift/);
  });

  test('is carried on along its line past gaps at its end', async () => {
    const model = await fitArima(k, [...range(30, (t) => 2 * t), null, null, null]);
    expectNear((await model.forecast(2)).mean, [66, 68], 1e-9);
    expect(model.variance).toBe(0);
  });
});
