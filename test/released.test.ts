import { join } from 'node:path';
import { createCpu } from '@loglik/cpu';
import { afterAll, describe, expect, test } from 'vitest';
import { ROOT, capture } from '../scripts/lib/process.js';
import { createReleased } from './released/driver.js';
import { variantNames } from './released/typed-calls.js';

test('programs written against the first release still compile', () => {
  expect(capture([join(ROOT, 'node_modules/.bin/tsc'), '--project', 'test/released'])).toBe('');
});

test('each backend still lists its variants', () => {
  const known = ['wasm: default', 'default limits, no subgroups', 'default'];
  expect(variantNames).toEqual(expect.arrayContaining(known));
});

describe('a driver written for the first release', async () => {
  const [released, current] = [createReleased(), await createCpu()];
  afterAll(() => [released, current].forEach((k) => k.dispose()));

  const wave = (...shape: number[]) => ({
    data: Float64Array.from(
      { length: shape.reduce((a, b) => a * b) },
      (_, i) => 2 + Math.sin(1.7 * i + shape.length),
    ),
    shape,
  });

  // Between them, these reach `gather` and `matmul` through the primitives that replaced them.
  test.for([false, true])('gives the same gradients as the CPU, with upper: %s', async (upper) => {
    const [actual, expected] = await Promise.all(
      [released, current].map(async (k) => {
        const solve = k.choleskySolveBackward(wave(4, 2, 3, 2), wave(4, 1, 3, 2), wave(2, 3, 3), { upper });
        const factor = k.choleskyBackward(wave(2, 3, 3), wave(2, 3, 3), { upper });
        const results = await Promise.all(
          [solve.grad, solve.gradFactor, factor].map((tensor) => tensor.read()),
        );
        return results.flatMap((values) => [...values]);
      }),
    );
    expect(actual).toEqual(expected.map((value) => expect.closeTo(value, 9)));
  });

  test('runs the plans that it knows', async () => {
    const options = { reduction: 'none', logVariance: false } as const;
    expect(await released.gaussianNllLoss([3], [1], 1, options).toArray()).toEqual([2]);
    expect(await released.logSoftmax([0, 0], { dtype: 'float64' }).toArray()).toEqual([-Math.LN2, -Math.LN2]);
  });

  test.for([
    ['logVariance', () => released.gaussianNllLoss([3], [1], 1, { logVariance: true })],
    ['dtype', () => released.logSoftmax(released.tensor([0], { dtype: 'float16' }), { dtype: 'float32' })],
    ['16-bit', () => released.matmul([[1]], released.tensor([[1]], { dtype: 'float16' }))],
    ['softmax', () => released.softmax([0])],
    ['binaryCrossEntropy', () => released.binaryCrossEntropy([0], [1])],
  ] as const)('gives UNSUPPORTED for %s', ([name, call]) => {
    expect(call).toThrow(
      expect.objectContaining({ code: 'UNSUPPORTED', message: expect.stringContaining(name) }),
    );
  });

  test('supports no op that came later', () => {
    const ops = ['choleskySolveBackward', 'softmax', 'matmul', 'binaryCrossEntropyWithGrad'];
    expect(ops.map((op) => released.supports(op, 'float64'))).toEqual([true, false, false, false]);
  });
});
