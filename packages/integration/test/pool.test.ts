import { createBackend, unsupportedKernels } from '@loglik/core/backend';
import { expect, test } from 'vitest';

/** A backend whose memory is a serial number. */
function createCounting(maxIdleBytes: number) {
  const freed: number[] = [];
  let allocations = 0;
  const k = createBackend<number>({
    name: 'counting',
    info: { device: 'none', engine: 'none', maxTensorBytes: 2 ** 30 },
    dtypes: ['uint8', 'float32'],
    defaultDtype: 'float32',
    kernels: unsupportedKernels,
    maxIdleBytes,
    allocate: () => allocations++,
    free: (memory) => void freed.push(memory),
    upload() {},
    read() {},
    async sync() {},
    dispose() {},
  });
  return { k, freed, allocations: () => allocations };
}

test('a large block evicts the oldest of 50,000 small ones, of any size, and the rest are reused', () => {
  const count = 50_000;
  const sizeOf = (i: number) => (i % 2 ? 128 : 64);
  const { k, freed, allocations } = createCounting(96 * count);
  const small = Array.from({ length: count }, (_, i) => k.empty([sizeOf(i)], 'uint8'));
  for (const tensor of small) tensor.dispose();
  expect(freed).toEqual([]);

  k.empty([3 * 2 ** 20], 'uint8').dispose();
  const evicted = (3 * 2 ** 20) / 96;
  expect(freed).toEqual(Array.from({ length: evicted }, (_, i) => i));

  for (let i = evicted; i < count; i++) k.empty([sizeOf(i)], 'uint8');
  expect(allocations()).toBe(count + 1);
  k.dispose();
  expect(new Set(freed).size).toBe(freed.length);
  expect(freed).toHaveLength(count + 1);
});
