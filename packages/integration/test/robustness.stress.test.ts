import { expect, test } from 'vitest';
import { eachBackend } from './backends.js';
import { CONFORMANCE, runNode } from './run-node.js';

const HOUR = 3_600_000;

eachBackend(({ name }) => {
  test.for([['--robustness', '--tier', 'full'], ['--huge']])(
    'passes %s',
    { timeout: HOUR },
    async (flags) => {
      const { code, output } = await runNode([CONFORMANCE, name, ...flags], HOUR);
      // It lists what this machine had no room for.
      console.log(output);
      expect(code).toBe(0);
    },
  );
});
