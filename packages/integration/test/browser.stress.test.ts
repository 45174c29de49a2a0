import { test } from 'vitest';
import { hasEngine } from '../../cpu/test/engines.js';
import { expectConformance, withPage } from './browser.js';

withPage((open) => {
  test('WebGPU passes the quick tier', { timeout: 1_800_000 }, async () => {
    const page = await open();
    expectConformance(
      await page.evaluate(() => loglik.check({ backend: 'webgpu', tier: 'quick' })),
      'webgpu',
      700,
    );
  });

  test.runIf(hasEngine.wasm)('WebAssembly passes the default tier', async () => {
    const page = await open();
    expectConformance(
      await page.evaluate(() => loglik.check({ backend: 'cpu', tier: 'default' })),
      'wasm',
      10_000,
    );
  });
});
