import type { Backend } from '@loglik/core';
import { errorOf, expect, hasCode } from '../problems.js';
import type { Check } from './check.js';
import { labels, scores } from './data-errors.js';

/** Starts to read a loss that equals `value`. */
export function readLossOf(backend: Backend, value: number): Promise<number> {
  return backend.scope(() => backend.nllLoss(scores(backend, -value), labels()).item());
}

export async function expectLoss(read: Promise<number>, value: number): Promise<void> {
  const loss = await read;
  expect(Math.abs(loss - value) <= 1e-5 * value, `a loss is ${loss}, not ${value}`);
}

const disposeInFlight: Check = {
  name: 'dispose with work in flight settles every read',
  needs: ['nllLossWithGrad'],
  async run({ backend }) {
    const large = backend.tensor(new Float32Array(2 ** 20), { shape: [2 ** 15, 32] });
    const reads = Array.from({ length: 12 }, (_, i) => {
      backend.nllLossWithGrad(large, new Uint8Array(2 ** 15));
      return errorOf(() => expectLoss(readLossOf(backend, i), i));
    });
    const synced = errorOf(() => backend.sync());
    backend.dispose();
    for (const error of await Promise.all([...reads, synced]))
      if (error && !hasCode(error, 'DISPOSED')) throw error;
    for (const use of [
      () => large.read(),
      () => backend.nllLoss([0], 0),
      () => backend.empty([1], 'float32'),
    ]) {
      expect(hasCode(await errorOf(use), 'DISPOSED'), 'a use after dispose did not give DISPOSED');
    }
    large.dispose();
  },
};

const severalAtOnce: Check = {
  name: 'several backends work at once, and outlive each other',
  needs: ['nllLoss'],
  async run({ backend, create }) {
    const open = [backend, ...(await Promise.all([create(), create()]))];
    try {
      for (; open.length > 0; open.pop()!.dispose()) {
        await Promise.all(
          Array.from({ length: 30 }, (_, i) => expectLoss(readLossOf(open[i % open.length]!, i), i)),
        );
      }
    } finally {
      for (const each of open) each.dispose();
    }
  },
};

const readsCapture: Check = {
  name: 'a read captures its value, and an op has finished with host data when it returns',
  needs: ['nllLoss'],
  async run({ backend }) {
    const out = backend.empty([], 'float32');
    const data = new Float32Array(2 ** 16);
    const reads = Array.from({ length: 200 }, (_, i) => {
      backend.nllLoss(data.fill(-i), data.length - 1, { out });
      return expectLoss(out.item(), i);
    });
    data.fill(NaN);
    out.dispose();
    await Promise.all(reads);
  },
};

export const LIFECYCLE_CHECKS = [disposeInFlight, severalAtOnce, readsCapture];
