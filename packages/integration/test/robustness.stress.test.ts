import { expect, test } from 'vitest';
import { usesHostMemory } from '../../conformance/src/checks/check.js';
import { eachBackend } from './backends.js';
import { CONFORMANCE, runNode } from './run-node.js';

const HOUR = 3_600_000;

const ON_HARDWARE = [['--robustness', '--tier', 'full'], ['--huge']];
// A software GPU would take hours to compile the full tier's shaders.
const ON_SOFTWARE = [
  ['--robustness', '--tier', 'default', '--filter', '^(?!the same bits)'],
  ['--robustness', '--tier', 'quick', '--filter', '^the same bits'],
  ['--huge'],
];

eachBackend(({ name, k }) => {
  test.for(name === 'webgpu' && usesHostMemory(k) ? ON_SOFTWARE : ON_HARDWARE)(
    'passes %s, run %$',
    { timeout: HOUR },
    async (flags) => {
      const { code, output } = await runNode([CONFORMANCE, name, ...flags], HOUR);
      // It lists what this machine had no room for.
      console.log(output);
      expect(code).toBe(0);
    },
  );
});
