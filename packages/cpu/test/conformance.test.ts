import { runConformance, runVariants } from '@loglik/conformance';
import { createCpu } from '@loglik/cpu';
import { expect, test } from 'vitest';
import { ENGINES, hasEngine, variantsOf } from './engines.js';

for (const engine of ENGINES) {
  test.runIf(hasEngine[engine])(`the ${engine} engine conforms`, async () => {
    const report = await runConformance(() => createCpu({ engine }));
    expect(report.failures).toEqual([]);
    expect(report.passed).toBeGreaterThan(0);
  });

  test.runIf(hasEngine[engine])(`every ${engine} variant conforms`, async () => {
    const reports = await runVariants(variantsOf(engine), { tier: 'quick' });
    expect(reports.flatMap((report) => report.failures)).toEqual([]);
    expect(reports.length).toBeGreaterThanOrEqual(3);
  });
}
