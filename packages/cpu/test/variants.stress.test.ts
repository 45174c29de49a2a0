import { runVariants } from '@loglik/conformance';
import { expect, test } from 'vitest';
import { PRESENT_ENGINES, runnableVariants } from './engines.js';

test.runIf(PRESENT_ENGINES.length > 0)('every variant conforms at all but the largest sizes', async () => {
  const variants = await runnableVariants();
  const reports = await runVariants(variants, { mayLack: [] });
  expect(reports.flatMap((report) => report.failures)).toEqual([]);
  expect(reports.map((report) => report.name)).toEqual(variants.map(({ name }) => name));
});
