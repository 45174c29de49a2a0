import { minimize } from '@loglik/models';
import { expect, test } from 'vitest';
import { expectNear, range } from './helpers.js';

function rosenbrock(x) {
  const gradient = new Float64Array(x.length);
  let value = 0;
  for (let i = 0; i + 1 < x.length; i++) {
    const bend = x[i + 1] - x[i] ** 2;
    value += 100 * bend ** 2 + (1 - x[i]) ** 2;
    gradient[i] += -400 * bend * x[i] - 2 * (1 - x[i]);
    gradient[i + 1] += 200 * bend;
  }
  return { value, gradient };
}

test.for([2, 50])('it finds the end of a curved valley in %i dimensions', async (n) => {
  const found = await minimize(
    async (x) => rosenbrock(x),
    range(n, (i) => (i % 2 ? 1 : -1.2)),
  );
  expect(found.converged).toBe(true);
  expectNear(
    found.x,
    range(n, () => 1),
    1e-6,
  );
});

test('it never leaves the bounds, and ends on them', async () => {
  const seen = [];
  const found = await minimize((x) => (seen.push(x[0]), rosenbrock(x)), [9, 0], {
    lower: -2,
    upper: [0.5, null],
  });
  expect(Math.max(...seen)).toBe(0.5);
  expectNear(found.x, [0.5, 0.25], 1e-7);
});

test.for([
  [1e-12, 0],
  [1e12, 0],
  [1, 1e6],
])('a value scaled by %d and offset by %d has the same minimum', async ([scale, offset]) => {
  const objective = (x) => ({
    value: offset + scale * rosenbrock(x).value,
    gradient: rosenbrock(x).gradient.map((slope) => scale * slope),
  });
  expectNear((await minimize(objective, [-1.2, 1])).x, [1, 1], 1e-5);
});

test('coordinates of very different scales all settle', async () => {
  const objective = ([a, b]) => ({
    value: 1 + (1e6 * a - 1) ** 2 + (b / 1e6 - 1) ** 2,
    gradient: [2e6 * (1e6 * a - 1), 2e-6 * (b / 1e6 - 1)],
  });
  expectNear((await minimize(objective, [0, 0])).x, [1e-6, 1e6], 1e-5);
});

test('it steps back from NaN', async () => {
  expectNear(
    (await minimize(([a]) => ({ value: 100 * a - Math.log(a), gradient: [100 - 1 / a] }), [0.5])).x,
    [0.01],
    1e-6,
  );
});

test.for([
  ['a wrong gradient', ([a]) => ({ value: a * a, gradient: [-2 * a] }), /gradient/],
  ['no minimum', ([a]) => ({ value: -a, gradient: [-1] }), /did not converge/],
])('%s does not look like success', async ([, objective, reason]) => {
  const { converged, warnings } = await minimize(objective, [1]);
  expect(converged).toBe(false);
  expect(warnings.join()).toMatch(reason);
});
