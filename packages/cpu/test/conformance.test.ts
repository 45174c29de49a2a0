import { runVariants } from '@loglik/conformance';
import { createCpu } from '@loglik/cpu';
import { expect, test } from 'vitest';
import { PRESENT_ENGINES, runnableVariants } from './engines.js';

// Backends that run together share each case's reference, which is most of the time.
test.runIf(PRESENT_ENGINES.length > 0)('each engine conforms', async () => {
  const engines = PRESENT_ENGINES.map((engine) => ({ name: engine, create: () => createCpu({ engine }) }));
  const reports = await runVariants(engines, { mayLack: [] });
  expect(reports.flatMap((report) => report.failures)).toEqual([]);
  expect(reports.map((report) => report.engine)).toEqual(PRESENT_ENGINES);
});

test.runIf(PRESENT_ENGINES.length > 0)('every variant conforms', async () => {
  const variants = await runnableVariants();
  const reports = await runVariants(variants, { tier: 'quick', mayLack: [] });
  expect(reports.flatMap((report) => report.failures)).toEqual([]);
  expect(reports.map((report) => report.name)).toEqual(variants.map(({ name }) => name));
});
