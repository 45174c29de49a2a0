import { runVariants } from '@loglik/conformance';
import { expect, test } from 'vitest';
import { ENGINES, hasEngine, variantsOf } from './engines.js';

for (const engine of ENGINES) {
  test.runIf(hasEngine[engine])(
    `every ${engine} variant conforms at all but the largest sizes`,
    { timeout: 1_800_000 },
    async () => {
      const reports = await runVariants(variantsOf(engine));
      expect(reports.flatMap((report) => report.failures)).toEqual([]);
      expect(reports.length).toBeGreaterThanOrEqual(3);
    },
  );
}
