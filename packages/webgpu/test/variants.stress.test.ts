import { runConformance } from '@loglik/conformance';
import { variants } from '@loglik/webgpu/variants';
import { expect, it } from 'vitest';
import { OWN_LACKS } from '../../conformance/src/lacks.js';
import { gpu, isSoftware } from './adapter.js';

it.skipIf(!gpu).each(variants)('conforms with $name', { timeout: 3_600_000 }, async (variant) => {
  const softwareTier = variant === variants[0] ? 'default' : 'quick';
  const report = await runConformance(variant.create, {
    tier: isSoftware ? softwareTier : 'full',
    mayLack: OWN_LACKS.webgpu,
  });
  expect(report.failures).toEqual([]);
  expect(report.passed).toBeGreaterThan(1500);
});
