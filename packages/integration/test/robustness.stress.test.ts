import { expect, test } from 'vitest';
import { eachBackend } from './backends.js';
import { conformanceOf, runNode } from './run-node.js';

const HOUR = 3_600_000;

const ON_HARDWARE = [['--robustness', '--tier', 'full'], ['--huge']];
// A software GPU would take hours to compile the full tier's shaders.
const ON_SOFTWARE = [
  ['--robustness', '--tier', 'default', '--filter', '^(?!the same bits|.*every op)'],
  ['--robustness', '--tier', 'quick', '--filter', '^the same bits|every op'],
  ['--huge'],
];

eachBackend((subject) => {
  test.for(subject.isSoftwareGpu ? ON_SOFTWARE : ON_HARDWARE)(
    'passes %s, run %$',
    { timeout: HOUR },
    async (flags) => {
      const { code, output } = await runNode([...conformanceOf(subject), ...flags], HOUR);
      // It lists what this machine had no room for.
      console.log(output);
      expect(code).toBe(0);
    },
  );
});
