import { readdirSync, readFileSync } from 'node:fs';
import { fitArima, fitStructural, loadModel } from '@loglik/models';
import { describe, expect, test } from 'vitest';
import { backend, expectNear } from './helpers.js';

const k = await backend();

// Released code wrote these files. Never regenerate one: a new format adds files.
const folder = new URL('saved/', import.meta.url);
const FILES = readdirSync(folder).map((name) => ({
  name,
  ...JSON.parse(readFileSync(new URL(name, folder), 'utf8')),
}));

const numbersIn = (value) => (typeof value === 'object' ? Object.values(value).flatMap(numbersIn) : [value]);

describe.for(FILES)('$name', ({ saved, calls }) => {
  test('gives what it gave when it was saved, and is saved again whole', async () => {
    const model = await loadModel(k, saved);
    for (const { method, args, result } of calls) {
      const found = await model[method](...args);
      if (typeof result === 'string') expect(found).toContain(result);
      else expectNear(numbersIn(found), numbersIn(result), 1e-6, 1e-6);
    }
    expect(JSON.parse(JSON.stringify(model))).toEqual(saved);
  });

  test('is refused, by the field’s name, if one is lost or changed', async () => {
    for (const [field, value] of Object.entries(saved).filter(([name]) => name !== 'format')) {
      for (const damage of [undefined, 'text', ...(Array.isArray(value) ? [[...value, {}]] : [])])
        await expect(loadModel(k, { ...saved, [field]: damage })).rejects.toThrow(`damaged: ${field}`);
    }
  });
});

test('each kind of model has a file', () => {
  expect(new Set(FILES.map(({ saved }) => saved.kind)).size).toBe(6);
});

test.for([
  ['regression', 'coefficients'],
  ['classifier', 'weights'],
  ['gaussianProcess', 'x'],
  ['arima', 'ma'],
])('a %s with %s cut short is refused', async ([kind, field]) => {
  const { saved } = FILES.find((file) => file.saved.kind === kind);
  await expect(loadModel(k, { ...saved, [field]: saved[field].slice(1) })).rejects.toThrow(
    new RegExp(`${field} has \\d+ numbers?, and must have`),
  );
});

test('a later format, and text that is not parsed, are refused by name', async () => {
  await expect(loadModel(k, { ...FILES[0].saved, format: 2 })).rejects.toThrow(/saved in format 2/);
  await expect(loadModel(k, JSON.stringify(FILES[0].saved))).rejects.toThrow(/JSON.parse/);
});

test('an exact fit and a failed one survive saving', async () => {
  for (const fit of [fitArima, fitStructural]) {
    for (const model of await fit(k, [
      [2, 2, 2, 2, 2],
      [1, null],
    ]))
      expect((await loadModel(k, JSON.parse(JSON.stringify(model)))).summary()).toBe(model.summary());
  }
});
