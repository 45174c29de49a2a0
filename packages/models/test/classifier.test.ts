import { fitClassifier, fitTemperature } from '@loglik/models';
import { expect, test } from 'vitest';
import { backend, expectNear, normals, range } from './helpers.js';

const k = await backend();
const normal = normals(2);
const labels = range(900, (i) => i % 3);
const x = labels.map((label) => [label + normal(), (label % 2) + normal()]);

test('labels keep their type, and numbers sort as numbers', async () => {
  const named = await fitClassifier(
    k,
    x,
    labels.map((label) => ['pear', '__proto__', 'apple'][label]),
  );
  expect(named.classes).toEqual(['__proto__', 'apple', 'pear']);
  expect(
    await named.predict([
      [-3, 0],
      [5, 0],
    ]),
  ).toEqual(['pear', 'apple']);
  expect(
    (
      await fitClassifier(
        k,
        x,
        labels.map((label) => [10, 9, -1][label]),
      )
    ).classes,
  ).toEqual([-1, 9, 10]);
  expect(
    (
      await fitClassifier(
        k,
        x,
        labels.map((label) => label > 0),
      )
    ).classes,
  ).toEqual([false, true]);
});

test('with no penalty, units and a Unix time change nothing', async () => {
  const moved = x.map(([a, b]) => [1.7e9 + 1e4 * a, b * 1e-9]);
  const [plain, model] = [
    await fitClassifier(k, x, labels, { l2: 0 }),
    await fitClassifier(k, moved, labels, { l2: 0 }),
  ];
  expect(model).toMatchObject({ converged: true, warnings: [] });
  expectNear(await model.probabilities(moved), await plain.probabilities(x), 1e-6);
});

test('float32 rows, a rare huge value and many columns reach the same minimum', async () => {
  const tight = { tolerance: 1e-12 };
  const { objective } = await fitClassifier(k, x, labels, tight);
  expectNear(
    (
      await fitClassifier(
        k,
        x.map((row) => Float32Array.from(row)),
        labels,
      )
    ).objective,
    objective,
    1e-5,
  );
  const wide = x.map((row) => [...row, ...Array(1030).fill(0)]);
  expectNear((await fitClassifier(k, wide, labels)).objective, objective, 1e-5);
  const rare = x.map((row, i) => [...row, i === 2 || i === 4 ? 1e7 : 0]);
  expectNear(
    (await fitClassifier(k, rare, labels)).objective,
    (await fitClassifier(k, rare, labels, tight)).objective,
    1e-5,
  );
});

test('a class weight of 2 is as its rows twice', async () => {
  const twice = [...labels.keys()].flatMap((i) => (labels[i] === 1 ? [i, i] : [i]));
  const { objective } = await fitClassifier(
    k,
    twice.map((i) => x[i]),
    twice.map((i) => labels[i]),
  );
  for (const classWeights of [[1, 2, 1], { 1: 2 }, new Map([[1, 2]])])
    expectNear((await fitClassifier(k, x, labels, { classWeights })).objective, objective, 1e-5);
});

test.for([
  ['all classes', x.map(([a], i) => [a / 100 + labels[i]])],
  ['one class', x.map(([a, b], i) => [a, b + (labels[i] === 2 ? 20 : 0)])],
  ['a few rows', x.map(([a], i) => [a, i === 0 || i === 3])],
])('with no penalty, separation of %s is a warning', async ([, columns]) => {
  expect(await fitClassifier(k, columns, labels, { l2: 0 })).toMatchObject({
    converged: false,
    warnings: [expect.stringMatching(/^Separation/)],
  });
  expect(await fitClassifier(k, columns, labels)).toMatchObject({ converged: true, warnings: [] });
});

const logits = x.map(([a, b]) => [-a, b, a - 2, -Infinity]);

test('the temperature follows the logits’ units, and ignores masked classes', async () => {
  const plain = await fitTemperature(
    k,
    logits.map((row) => row.slice(0, 3)),
    labels,
  );
  for (const unit of [1e-6, 1e6]) {
    const model = await fitTemperature(
      k,
      logits.map((row) => row.map((logit) => (logit + 100) * unit)),
      labels,
    );
    expectNear([model.temperature / unit, model.loss], [plain.temperature, plain.loss], 1e-5);
  }
});

test('where no temperature is best, it says so', async () => {
  const fit = (pick) =>
    fitTemperature(
      k,
      logits,
      logits.map((row) => row.indexOf(pick(...row.slice(0, 3)))),
    );
  expect(await fit(Math.max)).toMatchObject({
    temperature: 1,
    converged: false,
    warnings: [expect.stringMatching(/separation/)],
  });
  expect(await fit(Math.min)).toMatchObject({
    temperature: 1,
    converged: false,
    warnings: [expect.stringMatching(/chance/)],
  });
});
