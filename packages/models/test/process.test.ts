import { fitGaussianProcess } from '@loglik/models';
import { expect, test } from 'vitest';
import { backend, expectNear, normals, range } from './helpers.js';

const k = await backend();
const normal = normals(3);
const x = range(120, (i) => i / 12 + normal() / 50);
const y = x.map((at) => Math.sin(7 * at) + normal() / 10);
const plain = await fitGaussianProcess(k, x, y);

test('a quick wave is not called noise, from the default start or a bad one', async () => {
  const bad = await fitGaussianProcess(k, x, y, { kernel: { type: 'matern52', lengthscale: 100 }, noise: 1 });
  for (const model of [plain, bad]) {
    expect(model).toMatchObject({ converged: true, warnings: [] });
    expectNear(model.noise, 0.01, 0.5);
  }
});

test('noise is called noise', async () => {
  expect((await fitGaussianProcess(k, x, x.map(normal))).warnings).toEqual([
    expect.stringMatching(/no better than noise/),
  ]);
});

test.for([1e-6, 1e6])('units of %d and a Unix time change nothing', async (unit) => {
  const time = (at) => 1.7e9 + at * 86_400;
  const model = await fitGaussianProcess(
    k,
    x.map(time),
    y.map((value) => (value + 50) * unit),
  );
  expectNear(
    [model.noise / unit ** 2, model.kernel.lengthscale / 86_400],
    [plain.noise, plain.kernel.lengthscale],
    1e-5,
  );
  expectNear(model.logLikelihood + 120 * Math.log(unit), plain.logLikelihood, 1e-7);
  const [found, wanted] = [await model.predict([3, 11].map(time)), await plain.predict([3, 11])];
  expectNear(
    found.mean.map((mean) => mean / unit - 50),
    wanted.mean,
    1e-5,
  );
});

test('a period that is left out is found', async () => {
  const { kernel } = await fitGaussianProcess(k, x, y, { kernel: { type: 'periodic' } });
  expectNear(kernel.period, (2 * Math.PI) / 7, 0.002);
});

test('data with no noise is interpolated, with no negative variance', async () => {
  for (const type of ['rbf', 'matern52']) {
    const model = await fitGaussianProcess(
      k,
      x,
      x.map((at) => at ** 2),
      { kernel: { type } },
    );
    const { mean, variance } = await model.predict([...x, 5.04]);
    expect(model.converged).toBe(true);
    expectNear(
      mean,
      [...x, 5.04].map((at) => at ** 2),
      0,
      0.01,
    );
    expect(Math.min(...variance)).toBeGreaterThanOrEqual(0);
  }
});

test('points that coincide with no noise get jitter, and a warning', async () => {
  const model = await fitGaussianProcess(k, [0, 1, 1, 2, 3], [0, 1, 1, 4, 9], { noise: 0, fixed: 'noise' });
  expect(model.noise).toBe(0);
  expect(model.warnings.join()).toMatch(/jitter/);
  expectNear((await model.predict([1, 2])).mean, [1, 4], 1e-4);
});

test('fixed holds parameters by field or by path', async () => {
  const kernel = {
    type: 'sum',
    terms: [
      { type: 'rbf', variance: 0.3, lengthscale: 5 },
      { type: 'rbf', variance: 0.7, lengthscale: 0.2 },
    ],
  };
  const held = async (fixed) => {
    const model = await fitGaussianProcess(k, x, y, { kernel, noise: 0.5, fixed });
    const values = [...model.kernel.terms.flatMap((term) => [term.variance, term.lengthscale]), model.noise];
    return values.map((value, i) => Number(value === [0.3, 5, 0.7, 0.2, 0.5][i])).join('');
  };
  expect([
    await held(true),
    await held(['variance', 'noise']),
    await held('terms[1].lengthscale'),
    await held(['kernel.terms.0']),
  ]).toEqual(['11111', '10101', '00010', '11000']);
  await expect(held(['period'])).rejects.toThrow(/got "period"; there are terms\[0\].variance/);
});

test('a constant y is predicted, and the fit says that it learnt nothing', async () => {
  const model = await fitGaussianProcess(
    k,
    x,
    x.map(() => 4),
  );
  expect(model.converged).toBe(false);
  expect([...(await model.predict([1, 99])).mean]).toEqual([4, 4]);
});

test('restarts repeat with their seed, and lose nothing', async () => {
  const fit = () => fitGaussianProcess(k, x, y, { restarts: 2, seed: 5 });
  expect(JSON.stringify(await fit())).toBe(JSON.stringify(await fit()));
  expect((await fit()).logLikelihood).toBeGreaterThanOrEqual(plain.logLikelihood);
});

test('many points are predicted in pieces, as each is alone', async () => {
  const { mean, variance } = await plain.predict(new Float64Array(80_000).map((_, i) => i / 8000));
  const alone = await plain.predict([79_999 / 8000]);
  expectNear([mean.at(-1), variance.at(-1)], [alone.mean[0], alone.variance[0]], 1e-9);
});

test('samples have the predicted moments, and repeat with a seed', async () => {
  const [at, count] = [[4, 4, 10.1, 30], 20_000];
  const [draws, { mean, variance }] = [await plain.sample(at, count, { seed: 1 }), await plain.predict(at)];
  const scores = at.map((_, j) => range(count, (i) => (draws[4 * i + j] - mean[j]) / Math.sqrt(variance[j])));
  const average = (values) => values.reduce((sum, value) => sum + value) / count;
  expectNear(scores.map(average), [0, 0, 0, 0], 0, 0.03);
  expectNear(
    scores.map((own) => average(own.map((score) => score ** 2))),
    [1, 1, 1, 1],
    0.04,
  );
  expectNear(draws[0], draws[1], 0, 1e-5);
  expect(await plain.sample(at, 2, { seed: 1 })).toEqual(await plain.sample(at, 2, { seed: 1 }));
});
