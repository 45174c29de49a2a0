import { expect, test } from 'vitest';
import { eachBackend } from './backends.js';
import { onBackend, program, runNode } from './run-node.js';

const MIB = 2 ** 20;
const [FEATURES, CLASSES] = [8, 2 ** 15];

/** What the runtime itself may add to resident memory in one call: compiled code, and threads' stacks. */
const RUNTIME_BYTES = 32 * MIB;

eachBackend((subject) => {
  const { name, isSoftwareGpu } = subject;
  const budget = name === 'cuda' ? 1024 * MIB : 64 * MIB;
  const times = isSoftwareGpu ? 2 : 8;
  const rows = (times * budget) / (4 * CLASSES);
  // A few numbers for each row and class, and one float32 copy of the projection.
  const bound = budget + 32 * (rows + CLASSES) + 4 * CLASSES * FEATURES;

  test.for(isSoftwareGpu ? ['bfloat16'] : ['float32', 'bfloat16'])(
    `linearCrossEntropy in %s keeps to its budget, where the logits would take ${times} times that`,
    async (dtype) => {
      const sizes = [rows, FEATURES, CLASSES].map(String);
      const exit = await runNode([...onBackend(program('linear-workspace.mjs'), subject), dtype, ...sizes]);
      expect(exit).toEqual({ code: 0, output: expect.stringContaining('{"loss"') });
      const { loss, pooled, resident } = JSON.parse(/\{"loss".*\}/.exec(exit.output)![0]);
      expect(loss).toBeCloseTo(Math.log(CLASSES), 3);
      expect(pooled).toBeLessThanOrEqual(bound);
      // A CPU kernel can take memory that the pool never sees.
      if (name === 'cpu' || name === 'wasm') expect(resident).toBeLessThanOrEqual(bound + RUNTIME_BYTES);
    },
  );
});
