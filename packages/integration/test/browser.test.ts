import { expect, test } from 'vitest';
import { hasEngine } from '../../cpu/test/engines.js';
import { expectConformance, withPage } from './browser.js';

withPage((open) => {
  test.runIf(hasEngine.wasm)("the CPU backend's auto engine is WebAssembly, and conforms", async () => {
    const page = await open();
    expect(await page.evaluate(() => [crossOriginIsolated, typeof SharedArrayBuffer])).toEqual([
      false,
      'undefined',
    ]);
    expect(await page.evaluate(() => loglik.openNative())).toBe('BACKEND_UNAVAILABLE');
    expectConformance(
      await page.evaluate(() => loglik.check({ backend: 'cpu', tier: 'quick' })),
      'wasm',
      1000,
    );
  });

  test.runIf(hasEngine.wasm)('WebAssembly conforms in a worker', async () => {
    const page = await open();
    expectConformance(
      await page.evaluate(() => loglik.checkInWorker({ backend: 'cpu', tier: 'quick' })),
      'wasm',
      1000,
    );
  });

  // Compiling shaders is most of a software GPU's time, so the whole tier is in the stress suite.
  test('WebGPU conforms on each op', async () => {
    const page = await open();
    const filter = String.raw`^(\w+WithGrad (reductions|bad label|negative variance) float32|\w+ sweep (float32\[(9,64|2,33,33)\]|\w+16\[300,30\]|complex64\[2,3,4,4\]))`;
    const answer = await page.evaluate(
      (only) => loglik.check({ backend: 'webgpu', tier: 'quick', filter: only }),
      filter,
    );
    expectConformance(answer, 'webgpu', 30);
  });

  test('WebGPU conforms in a worker', async () => {
    const page = await open();
    const answer = await page.evaluate(() =>
      loglik.checkInWorker({ backend: 'webgpu', tier: 'quick', filter: '^nllLossWithGrad reductions' }),
    );
    expectConformance(answer, 'webgpu', 3);
  });

  test('a lost device rejects pending and later reads, and hangs nothing', async () => {
    const page = await open();
    expect(await page.evaluate(() => loglik.loseDevice())).toEqual([
      'no error',
      'DEVICE_LOST',
      'DEVICE_LOST',
      'DEVICE_LOST',
    ]);
  });

  test('a browser without WebGPU is told so', async () => {
    const page = await open(() => Reflect.deleteProperty(Navigator.prototype, 'gpu'));
    expect(await page.evaluate(() => loglik.openWebGpu())).toBe('BACKEND_UNAVAILABLE');
  });
});
