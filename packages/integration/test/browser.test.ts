import { expect, test } from 'vitest';
import { OPS } from '../../conformance/src/ops/index.js';
import { isDouble } from '../../conformance/src/precision.js';
import { fullestMethod, type TestedOp } from '../../conformance/src/tested-op.js';
import { hasEngine } from '../../cpu/test/engines.js';
import { expectConformance, withPage } from './browser.js';

/** The names of an op's first case in float32, and of a larger one in another dtype if WebGPU has one. */
function someCases(op: TestedOp): string[] {
  const cases = op
    .cases()
    .filter(({ tier, dtype, isOrdinary }) => tier === 'quick' && isOrdinary && !isDouble(dtype));
  const chosen = [
    cases.find(({ dtype, size }) => dtype === 'float32' && size > 1)!,
    ...cases.filter(({ dtype, size }) => dtype !== 'float32' && size > 1000).slice(0, 1),
  ];
  return chosen.map(({ title }) => `${fullestMethod(op).name} ${title}`);
}

withPage((open) => {
  test.runIf(hasEngine.wasm)("the CPU backend's auto engine is WebAssembly, and conforms", async () => {
    const page = await open();
    expect(await page.evaluate(() => [crossOriginIsolated, typeof SharedArrayBuffer])).toEqual([
      false,
      'undefined',
    ]);
    expect(await page.evaluate(async () => (await loglik.createCpu()).info)).toMatchObject({
      threads: 1,
      threadsUnavailable: 'the page is not cross-origin isolated',
    });
    expect(await page.evaluate(() => loglik.openNative())).toBe('BACKEND_UNAVAILABLE');
    expectConformance(
      await page.evaluate(() => loglik.check({ backend: 'cpu', tier: 'quick' })),
      'wasm',
      1000,
    );
  });

  test.runIf(hasEngine.wasm)('WebAssembly conforms in a worker', async () => {
    const page = await open();
    const answer = await page.evaluate(() =>
      loglik.checkInWorker({ backend: 'cpu', tier: 'quick', filter: 'WithGrad reductions' }),
    );
    expectConformance(answer, 'wasm', 30);
  });

  // Compiling shaders is most of a software GPU's time, so the whole tier is in the stress suite.
  test('WebGPU conforms on each op', async () => {
    const page = await open();
    const names = OPS.flatMap(someCases);
    const filter = `^(${names.map((name) => name.replace(/[[\].+]/g, '\\$&')).join('|')})$`;
    const answer = await page.evaluate(
      (only) => loglik.check({ backend: 'webgpu', tier: 'quick', filter: only }),
      filter,
    );
    expectConformance(answer, 'webgpu', names.length);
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
