import { runConformance } from '@loglik/conformance';
import { createWebGpu } from '@loglik/webgpu';
import { expect, it } from 'vitest';
import { gpu, LACKING_DTYPES } from './adapter.js';

// A software adapter spends its time compiling, so this takes the quick tier. The stress tests take the rest.
it.skipIf(!gpu)('conforms on every op', { timeout: 900_000 }, async () => {
  const report = await runConformance(createWebGpu, { tier: 'quick', mayLack: LACKING_DTYPES });
  expect(report.failures).toEqual([]);
  expect(report.passed).toBeGreaterThan(1500);
});
