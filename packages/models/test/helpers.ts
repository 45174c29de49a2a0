import { readFileSync } from 'node:fs';
import { createCpu } from '@loglik/cpu';
import { afterAll, afterEach, expect } from 'vitest';
import { normals } from '../src/math/random.js';
import { parseCases } from './peer-cases.js';

export { normals };

export const CASES = parseCases(readFileSync(new URL('../fixtures/peers.jsonl', import.meta.url), 'utf8'));

/** Every test then checks that it left no tensor behind. */
export async function backend(options?) {
  const k = await createCpu(options);
  afterEach(() => expect(k.memory().tensors).toBe(0));
  afterAll(() => k.dispose());
  return k;
}

export function range(length: number, make = (i: number): number | number[] | null => i) {
  return Array.from({ length }, (_, i) => make(i));
}

export function arma(length: number, normal, ar: number[] = [], ma: number[] = []) {
  const [shocks, values] = [range(length + 100, normal), []];
  const past = (weights, series, t) =>
    weights.reduce((sum, weight, i) => sum + weight * (series[t - 1 - i] ?? 0), 0);
  shocks.forEach((shock, t) => values.push(shock + past(ar, values, t) + past(ma, shocks, t)));
  return values.slice(100);
}

export function summed(values: number[]) {
  let total = 0;
  return values.map((value) => (total += value));
}

/** Each within `share` of its wanted value, plus `floor`. */
export function expectNear(found, wanted, share: number, floor = 0) {
  const [values, targets] = [found, wanted].map((each) => (typeof each === 'number' ? [each] : [...each]));
  const settled = values.map((value, i) =>
    Math.abs(value - targets[i]) <= share * Math.abs(targets[i]) + floor ? targets[i] : value,
  );
  expect(settled).toEqual(targets);
}
