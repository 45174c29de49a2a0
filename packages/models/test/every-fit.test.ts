import * as models from '@loglik/models';
import { describe, expect, test } from 'vitest';
import { backend, CASES, normals, range } from './helpers.js';

const k = await backend();
const FITS = { ...models };
const { fitArima, fitClassifier, fitGaussianProcess, fitRegression, fitStructural, fitTemperature } = models;

describe.for([
  ...new Map(CASES.filter(({ options }) => !options.l2).map((each) => [each.fit, each])).values(),
])('$fit', ({ fit, args, options }) => {
  const run = (more) => FITS[fit](k, ...args, { ...options, ...more });

  test('says so when it runs out of iterations', async () => {
    const model = await run({ maxIterations: 1 });
    expect(model.converged).toBe(false);
    expect(model.summary()).toMatch(/Warning: The fit did not converge: .*maxIterations/);
  });

  test('stops when aborted, before or during the fit', async () => {
    const [controller, reason] = [new AbortController(), new Error('enough')];
    const seen = [];
    const onProgress = ({ iteration }) => seen.push(iteration) === 2 && controller.abort(reason);
    await expect(run({ signal: controller.signal, onProgress })).rejects.toBe(reason);
    await expect(run({ signal: controller.signal, onProgress })).rejects.toBe(reason);
    expect(seen).toEqual([1, 2]);
  });

  test('takes typed arrays, shapes and tensors as it takes rows, and changes none', async () => {
    const wanted = JSON.stringify(await run());
    const shaped = args.map((rows) => ({
      data: Float64Array.from(rows.flat(), (value) => value ?? NaN),
      shape: Array.isArray(rows[0]) ? [rows.length, rows[0].length] : [rows.length],
    }));
    const copies = structuredClone(shaped);
    const tensors = shaped.map((each) => k.tensor(each));
    for (const operands of [shaped, tensors])
      expect(JSON.stringify(await FITS[fit](k, ...operands, options))).toBe(wanted);
    expect(shaped).toEqual(copies);
    for (const tensor of tensors) tensor.dispose();
  });

  test('refuses an unknown option, and a missing backend', async () => {
    await expect(run({ maxIter: 3 })).rejects.toThrow(/maxIter/);
    await expect(FITS[fit](...args)).rejects.toThrow(/first argument must be a backend/);
  });
});

test('a long fit lets a timer run', async () => {
  const normal = normals(1);
  const endless = fitGaussianProcess(k, range(100), range(100, normal), {
    restarts: 1e9,
    signal: AbortSignal.timeout(10),
  });
  await expect(endless).rejects.toMatchObject({ name: 'TimeoutError' });
});

const rows = [
  [1, 2],
  [3, 5],
  [4, 1],
  [0, 7],
];
const y = [0, 1, 1, 0];

test.for(
  [
    [() => fitRegression(k, rows.with(2, [4, '1']), y), 'x at row 2, column 1 must be a number, got "1"'],
    [() => fitRegression(k, rows.with(1, [3]), y), 'x at row 1 must have 2 numbers, as row 0 has, got 1'],
    [
      () => fitRegression(k, rows.with(3, [null, 1]), y),
      'x at row 3, column 0 must be a finite number, got a missing value',
    ],
    [
      () => fitRegression(k, Float32Array.of(1, 2, -Infinity, 3), y),
      'x at row 2 must be a finite number, got -Infinity',
    ],
    [() => fitRegression(k, rows, y.slice(1)), 'y has 3 values, and x has 4 rows'],
    [() => fitRegression(k, [y, y], y), 'x seems to be columns'],
    [
      () => fitRegression(k, rows.slice(1), y.slice(1)),
      'x has 3 rows, and a fit of 3 coefficients needs at least 4',
    ],
    [() => fitRegression(k, rows, [0, 1, 2, 1], { family: 'binomial' }), 'y at row 2 must be from 0 to 1'],
    [
      () => fitRegression(k, rows, [0, -1, 2, 1], { family: 'poisson' }),
      'y at row 1 must be a finite number, 0 or more',
    ],
    [() => fitRegression(k, rows, y, { family: 'poisson', offset: [900, 5, 1, 2] }), 'offset is too large'],
    [
      async () => (await fitRegression(k, rows, y)).predict([[1, 2, 3]]),
      'x must have 2 columns, as in the fit, got 3',
    ],
    [() => fitClassifier(k, rows, ['a', 'b', 1, 'a']), 'labels at row 2 must be a string'],
    [() => fitClassifier(k, rows, ['a', 'b', null, 'a']), 'labels at row 2 is missing'],
    [() => fitClassifier(k, rows, [1, 1, 1, 1]), 'at least 2 classes, got only 1'],
    [
      () => fitClassifier(k, rows, y, { classWeights: { 2: 1 } }),
      'classWeights has "2", which is not among the labels',
    ],
    [() => fitTemperature(k, rows, [0, 1, 2, 0]), 'labels at row 2 must be a class from 0 to 1, got 2'],
    [() => fitTemperature(k, rows.with(1, [NaN, 0]), y), 'logits at row 1, column 0'],
    [
      () => fitGaussianProcess(k, rows, y, { kernel: { type: 'gauss' } }),
      'fitGaussianProcess: kernel.type must be one of',
    ],
    [() => fitGaussianProcess(k, [1, 2], [1, 2]), 'x has 2 rows, and the fit needs at least 3'],
    [() => fitArima(k, ['sales', 1, 2, 3]), 'y at row 0 must be a number, got "sales"'],
    [() => fitArima(k, []), 'y has no values'],
    [() => fitArima(k, y, { order: [2, 1, 1] }), 'y has 4 values, and ARIMA(2, 1, 1) needs at least 6'],
    [() => fitArima(k, y, { order: [1, 1] }), "order must be [p, d, q] or 'auto', got 2 numbers"],
    [() => fitArima(k, y, { order: [1, 0, 0], seasonal: 12 }), 'seasonal must be [P, D, Q, period]'],
    [() => fitArima(k, y, { order: [0, 1, 1], seasonal: [0, 1, 1, 365] }), 'has 367 states; the limit is 64'],
    [() => fitStructural(k, y, { period: 365 }), 'period is 365; with this trend the limit is 64'],
    [async () => (await fitStructural(k, y)).forecast(3, { level: 95 }), 'level must be above 0 and below 1'],
  ].map(([call, message]) => [message, call]),
)('refuses: %s', async ([message, call]) => {
  await expect(call()).rejects.toThrow(message);
});
