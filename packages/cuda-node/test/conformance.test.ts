import { runVariants } from '@loglik/conformance';
import { variants } from '@loglik/cuda-node/variants';
import { expect, test } from 'vitest';
import { OWN_LACKS } from '../../conformance/src/lacks.js';
import { absence } from './device.js';

// The driver compiles the older architectures' kernels on first use, which takes minutes.
test.skipIf(absence)('every CUDA variant conforms', { timeout: 900_000 }, async () => {
  const reports = await runVariants(variants, { mayLack: OWN_LACKS.cuda });
  expect(reports.flatMap((report) => report.failures)).toEqual([]);
  expect(reports).toHaveLength(variants.length);
});
