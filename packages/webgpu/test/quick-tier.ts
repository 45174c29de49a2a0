import { runConformance } from '@loglik/conformance';
import { createWebGpu } from '@loglik/webgpu';
import { expect } from 'vitest';
import { OWN_LACKS } from '../../conformance/src/lacks.js';
import './adapter.js';

/** Two files share the cases, so that two processes do. Dtypes have few shaders in common, so they are the cut. */
const IS_FLOAT32 = String.raw`.* float32\[`;

export const SHARES = { float32: `^${IS_FLOAT32}`, others: `^(?!${IS_FLOAT32})` };

/** A software adapter spends its time compiling, so this takes the quick tier. The stress tests take the rest. */
export async function expectToConform(filter: string): Promise<void> {
  const report = await runConformance(createWebGpu, { tier: 'quick', filter, mayLack: OWN_LACKS.webgpu });
  expect(report.failures).toEqual([]);
  expect(report.passed).toBeGreaterThan(500);
}
