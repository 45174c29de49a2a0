import { runConformance } from '@loglik/conformance';
import { variants } from '@loglik/webgpu/variants';
import { expect, it } from 'vitest';
import { gpu } from './adapter.js';

it.skipIf(!gpu).each(variants)('conforms with $name', { timeout: 3_600_000 }, async ({ create }) => {
  const isSoftware = (await gpu!.requestAdapter())!.info.isFallbackAdapter;
  const report = await runConformance(create, { tier: isSoftware ? 'quick' : 'full' });
  expect(report.failures).toEqual([]);
  expect(report.passed).toBeGreaterThan(900);
});
