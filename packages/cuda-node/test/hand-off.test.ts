import { createCuda } from '@loglik/cuda-node';
import { describe, expect, test } from 'vitest';
import { absence } from './device.js';

describe.skipIf(absence)('pointers', () => {
  test('a wrapped pointer shares memory, and is never freed', async () => {
    using k = await createCuda();
    const owner = k.tensor([1, 0, 0, 4]);
    const borrowed = k.wrap({ pointer: owner.pointer, shape: [2, 2], dtype: 'float64' });
    k.cholesky(
      [
        [9, 0],
        [0, 16],
      ],
      { out: borrowed },
    );
    borrowed.dispose();
    expect([...owner.readSync()]).toEqual([3, 0, 0, 4]);
  });

  test.each([
    ['too short', 0n, 2 ** 30, 'bytes after it'],
    ['misaligned', 2n, 1, 'multiple of 8'],
  ])('a pointer that is %s is refused', async (_, offset, size, message) => {
    using k = await createCuda();
    const pointer = k.tensor([1, 2]).pointer + offset;
    expect(() => k.wrap({ pointer, shape: [size], dtype: 'float64' })).toThrow(message);
  });

  test('a read that outgrows the staging memory captures its value', async () => {
    using k = await createCuda();
    const x = k.tensor(new Float32Array(2 ** 21).fill(1));
    const before = x.read();
    k.logSoftmax(new Float32Array(2 ** 21), { out: x });
    expect(x.readSync()[0]).toBeCloseTo(-21 * Math.LN2);
    expect((await before).every((value) => value === 1)).toBe(true);
  });
});
