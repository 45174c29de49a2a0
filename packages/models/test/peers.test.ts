import * as models from '@loglik/models';
import { describe, expect, test } from 'vitest';
import { hasEngine } from '../../cpu/test/engines.js';
import { backend, CASES } from './helpers.js';
import { checkCase } from './peer-cases.js';

for (const engine of ['native', 'wasm'] as const) {
  const k = hasEngine[engine] && (await backend({ engine }));
  describe.skipIf(!k)(`the answers of statsmodels and scikit-learn, on the ${engine} engine`, () => {
    test.for(CASES)('$fit: $name', async (each) => {
      expect(await checkCase(models, k, each)).toEqual({ differences: [], converged: true, warnings: [] });
    });
  });
}
