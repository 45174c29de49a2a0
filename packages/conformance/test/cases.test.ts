import { expect, test } from 'vitest';
import { Expectation } from '../src/expectation.js';
import { SUITES } from '../src/ops/index.js';
import { isInteger, round } from '../src/precision.js';

test.for(SUITES)('the cases of $name have distinct titles', ({ cases }) => {
  const titles = cases().map(({ title }) => title);
  expect(titles.filter((title, i) => titles.indexOf(title) !== i)).toEqual([]);
});

test.for(SUITES)('no result of $name passes as zeros, as NaN, or 1% too large', ({ cases, reference }) => {
  const sweep = cases().filter(({ tier, isOrdinary }) => tier === 'quick' && isOrdinary);
  expect(sweep.length).toBeGreaterThan(5);
  for (const { title, build } of sweep) {
    for (const [name, estimate] of Object.entries(reference(build()).results)) {
      if (!estimate?.data.some((value) => Math.abs(value) > 1e-12)) continue;
      const { judge } = new Expectation({ ...estimate, hermitian: false });
      const passes = (change: (value: number) => number) =>
        judge({ ...estimate, values: estimate.data.map((value) => round(estimate.dtype, change(value))) }) ===
        undefined;
      const enlarged = (x: number) => (isInteger(estimate.dtype) ? x + 1 : x * 1.01);
      const verdicts = [(x: number) => x, () => 0, () => NaN, enlarged].map(passes);
      expect(verdicts, `${name} of ${title}`).toEqual([true, false, false, false]);
    }
  }
});

test('16-bit rounding is to nearest even, with overflow and subnormals', () => {
  expect(
    [2049, 2051, 65519, 65520, 2 ** -25, 3 * 2 ** -25, 1 + 2 ** -11 + 2 ** -40].map((value) =>
      round('float16', value),
    ),
  ).toEqual([2048, 2052, 65504, Infinity, 0, 2 ** -23, 1 + 2 ** -10]);
  expect([257, 259, 3.4e38, -Infinity, NaN].map((value) => round('bfloat16', value))).toEqual([
    256,
    260,
    Infinity,
    -Infinity,
    NaN,
  ]);
});
