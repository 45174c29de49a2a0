import { fitRegression } from '@loglik/models';
import { expect, test } from 'vitest';
import { backend, expectNear, normals, range } from './helpers.js';

const k = await backend();
const normal = normals(1);
const x = range(200, () => [normal(), normal()]);
const linear = x.map(([a, b]) => 0.5 + a - b / 2);
const OUTCOMES = {
  gaussian: linear.map((value) => value + normal()),
  binomial: linear.map((value) => value + 1.7 * normal() > 0),
  poisson: linear.map((value) => Math.round(Math.exp(value + normal() / 3))),
};
const FAMILIES = Object.keys(OUTCOMES);

test.for(FAMILIES)('%s: units and a Unix time change nothing', async (family) => {
  const y = OUTCOMES[family];
  const plain = await fitRegression(k, x, y, { family });
  const moved = x.map(([a, b]) => [a * 1e-6, 1.7e9 + b * 1e3]);
  const model = await fitRegression(k, moved, y, { family });
  const back = (values) => [values[1] * 1e-6, values[2] * 1e3];
  expectNear(back(model.coefficients), plain.coefficients.slice(1), 1e-7);
  expectNear(back(model.standardErrors), plain.standardErrors.slice(1), 1e-7);
  expectNear(await model.predict(moved), await plain.predict(x), 1e-6, 1e-8);
});

test('a quartic in the year is not taken for dependent, and keeps its digits', async () => {
  const years = range(60, (i) => 1960 + i);
  const powers = (centre) => years.map((year) => [1, 2, 3, 4].map((power) => (year - centre) ** power));
  const y = years.map((year) => Math.sin(year / 9) + normal() / 10);
  const [raw, centred] = [await fitRegression(k, powers(0), y), await fitRegression(k, powers(1990), y)];
  expectNear(
    [raw.coefficients[4], raw.standardErrors[4]],
    [centred.coefficients[4], centred.standardErrors[4]],
    1e-5,
  );
});

test.for([
  ['a copy', ([a, b]) => [a, b, a], /column 2 of x, "c", depends on "a";/],
  ['a rounded sum', ([a, b]) => [a, b, 0.1 * a + 0.7 * b + 1e4], /"c", depends on "a", "b"/],
  ['a sum in float32', ([a, b]) => Float32Array.of(a, b, a + b), /"c", depends on "a", "b"/],
  ['the dummy trap', ([a, b]) => [b, a > 0, a <= 0], /"c", depends on "b"/],
  ['a constant', ([a, b]) => [a, 0.1, b], /"b", is constant/],
  ['a constant, but for rounding', ([a, b], i) => [a, i % 2 ? 0.3 : 0.1 + 0.2, b], /column 1 of x, "b"/],
])('%s among the columns is refused by name, and l2 allows it', async ([, row, message]) => {
  for (const family of FAMILIES) {
    const fit = (l2) =>
      fitRegression(k, x.map(row), OUTCOMES[family], { family, l2, names: ['a', 'b', 'c'] });
    await expect(fit(0)).rejects.toThrow(message);
    expect((await fit(1)).converged).toBe(true);
  }
});

test.for([
  ['complete', 'binomial', x, x.map(([a]) => a > 0.2)],
  ['of one group', 'binomial', x.map(([a], i) => [a, i < 5]), OUTCOMES.binomial.map((y, i) => y || i < 5)],
  ['with no 0 at all', 'binomial', x, x.map(() => 1)],
  ['of counts', 'poisson', x.map(([a], i) => [a, i < 5]), OUTCOMES.poisson.map((y, i) => (i < 5 ? 0 : y))],
  ['with no count at all', 'poisson', x, x.map(() => 0)],
])('separation %s is a warning', async ([, family, columns, y]) => {
  const model = await fitRegression(k, columns, y, { family });
  expect(model.warnings[0]).toMatch(/^Separation/);
  expect(model.converged).toBe(false);
  expect(model.summary()).toMatch(/converged +NO/);
});

test('l2 gives separated classes an answer', async () => {
  const model = await fitRegression(
    k,
    x,
    x.map(([a]) => a > 0),
    { family: 'binomial', l2: 1 },
  );
  expect(model).toMatchObject({ converged: true, warnings: [] });
});

test.for([true, false])('huge counts do not overflow, with intercept %s', async (intercept) => {
  const sizes = range(50, (i) => 1 + i / 2);
  const counts = sizes.map((size) => Math.round(Math.exp(size)));
  const model = await fitRegression(k, sizes, counts, { family: 'poisson', intercept });
  expect(model).toMatchObject({ converged: true, warnings: [] });
  expectNear(model.coefficients.at(-1), 1, 1e-8);
});

test('tiny rates, weights and outcomes give the same slopes', async () => {
  const scaled = (y) => y.map((value) => value * 1e-12);
  for (const [family, unit] of [
    ['poisson', 1],
    ['gaussian', 1e-12],
  ]) {
    const plain = await fitRegression(k, x, OUTCOMES[family], { family });
    const model = await fitRegression(k, x, scaled(OUTCOMES[family]), {
      family,
      weights: scaled(x.map(() => 1)),
    });
    expectNear(
      model.coefficients.slice(1).map((value) => value / unit),
      plain.coefficients.slice(1),
      1e-6,
    );
  }
});

test('a row with no weight is as if absent', async () => {
  const weighted = await fitRegression(k, x, OUTCOMES.gaussian, { weights: x.map((_, i) => i < 50) });
  const short = await fitRegression(k, x.slice(0, 50), OUTCOMES.gaussian.slice(0, 50));
  expectNear(
    [...weighted.standardErrors, weighted.logLikelihood],
    [...short.standardErrors, short.logLikelihood],
    1e-9,
  );
});

test('an exact fit has its coefficients, and a warning', async () => {
  const model = await fitRegression(k, x, linear);
  expectNear(model.coefficients, [0.5, 1, -0.5], 1e-13);
  expect(model.warnings).toEqual([expect.stringMatching(/exactly/)]);
});

test('95% intervals cover about 95%', async () => {
  let covered = 0;
  for (let trial = 0; trial < 1000; trial++) {
    const { coefficients, standardErrors } = await fitRegression(
      k,
      x,
      linear.map((value) => value + 3 * normal()),
    );
    covered += Number(Math.abs(coefficients[1] - 1) < 1.96 * standardErrors[1]);
  }
  expectNear(covered / 1000, 0.95, 0, 0.025);
});

test('a name stays one line of text in the summary', async () => {
  const model = await fitRegression(k, x, OUTCOMES.gaussian, { names: ['a\nconverged \u001B[2J', '<b>$&'] });
  expect(model.summary()).toContain('a\\u000aconverged \\u001b[2J');
  expect(model.summary()).toContain('<b>$&');
});
