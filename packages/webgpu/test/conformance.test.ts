import { runConformance } from '@loglik/conformance';
import { createWebGpu } from '@loglik/webgpu';
import { expect, it } from 'vitest';
import { gpu } from './adapter.js';

// A software adapter spends its time compiling, so this takes the quick tier. The stress tests take the rest.
it
  .skipIf(!gpu)
  .each(['^(tensor|nllLoss|logSoftmax|focal|gaussian)', '^crossEntropy', '^(cholesky|multivariate)'])(
  'conforms on %s',
  async (filter) => {
    const report = await runConformance(createWebGpu, { tier: 'quick', filter });
    expect(report.failures).toEqual([]);
    expect(report.passed).toBeGreaterThan(100);
  },
);
