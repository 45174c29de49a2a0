import { describe, expect, test } from 'vitest';
import { hasEngine } from '../../cpu/test/engines.js';
import { expectConformance, withPage } from './browser.js';

const ISOLATED = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

const claimThreeCores = () => void Object.defineProperty(navigator, 'hardwareConcurrency', { value: 3 });

/** What a backend reports, and the bits of a call that is large enough for every thread. */
async function largeCall(threads?: number) {
  const k = await loglik.createCpu({ threads });
  const data = Float32Array.from({ length: 3e6 }, (_, i) => Math.sin(i));
  const labels = Int32Array.from({ length: 1e5 }, (_, i) => i % 30);
  const { loss, grad } = k.crossEntropyWithGrad({ data, shape: [1e5, 30] }, labels);
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', await grad.read()));
  const found = { info: k.info, bits: [await loss.item(), ...digest] };
  k.dispose();
  return found;
}

describe.runIf(hasEngine.wasm)('WebAssembly in a cross-origin isolated page', () => {
  withPage(
    (open) => {
      test('has a thread a core, with the bits of one', async () => {
        const page = await open(claimThreeCores);
        const [one, all] = [await page.evaluate(largeCall, 1), await page.evaluate(largeCall, undefined)];
        expect([one.info.threads, all.info.threads]).toEqual([1, 3]);
        expect(all.info.instructionSet).toBe('relaxed-simd');
        expect(all.bits).toEqual(one.bits);
      });

      test('conforms in a worker', async () => {
        const page = await open();
        const answer = await page.evaluate(() =>
          loglik.checkInWorker({ backend: 'cpu', tier: 'quick', filter: ' sweep float32' }),
        );
        expectConformance(answer, 'wasm', 100);
      });

      test('has one thread, and says why, where a policy forbids workers', async () => {
        const page = await open(claimThreeCores);
        // The browser logs each refusal.
        page.removeAllListeners('console');
        await page.evaluate(() => {
          const policy = { httpEquiv: 'Content-Security-Policy', content: "worker-src 'none'" };
          document.head.append(Object.assign(document.createElement('meta'), policy));
        });
        expect((await page.evaluate(largeCall, undefined)).info).toMatchObject({
          threads: 1,
          threadsUnavailable: expect.stringContaining('worker-src blob:'),
        });
      });
    },
    undefined,
    ISOLATED,
  );
});
