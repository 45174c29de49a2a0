import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { checkCase, parseCases } from '../../models/test/peer-cases.js';
import { withPage } from './browser.js';

const CASES = parseCases(readFileSync(new URL('../../models/fixtures/peers.jsonl', import.meta.url), 'utf8'));

withPage((open) => {
  test.for([...new Set(CASES.map(({ fit }) => fit))])(
    '%s on WebGPU has three digits of the float64 answer, or warns',
    async (name) => {
      const page = await open();
      const k = await page.evaluateHandle(() => loglik.createWebGpu());
      // The page's models, with their results as plain numbers.
      async function remote(handle) {
        const fields = await handle.evaluate((model) => JSON.parse(JSON.stringify(model)));
        const call =
          (method) =>
          (...args) =>
            handle.evaluate((model, given) => model[given.method](...given.args), { method, args });
        const methods = ['predict', 'probabilities', 'forecast', 'components'].map((method) => [
          method,
          call(method),
        ]);
        return { ...fields, ...Object.fromEntries(methods) };
      }
      const inPage =
        (method) =>
        async (_, ...args) =>
          remote(
            await k.evaluateHandle((backend, given) => loglik.models[given.method](backend, ...given.args), {
              method,
              args,
            }),
          );
      const models = { [name]: inPage(name), loadModel: inPage('loadModel') };

      for (const each of CASES.filter(({ fit }) => fit === name)) {
        const found = await checkCase(models, null, each, (error, wanted) => error + 1e-3 * Math.abs(wanted));
        const warns = found.warnings.some((warning) => warning.startsWith('In float32'));
        expect([each.name, found.converged, warns ? [] : found.differences]).toEqual([each.name, true, []]);
        // A warning is no licence for nonsense.
        if (warns)
          expect(
            (await checkCase(models, null, each, (error, wanted) => 10 * error + 0.03 * Math.abs(wanted)))
              .differences,
          ).toEqual([]);
      }
      expect(await k.evaluate((backend) => backend.memory().tensors)).toBe(0);
      await page.close();
    },
  );
});
