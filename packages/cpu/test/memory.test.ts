import { createCpu, type Backend } from '@loglik/cpu';
import { describe, expect, test } from 'vitest';
import { ENGINES, hasEngine } from './engines.js';
import { labels, matrices } from './workloads.js';

/** The workspace that a call took: the pool keeps it afterwards, beside what the tensors use. */
function workspaceOf(k: Backend, call: () => unknown): number {
  const idle = () => k.memory().reservedBytes - k.memory().usedBytes;
  const before = idle();
  call();
  return idle() - before;
}

for (const engine of ENGINES) {
  describe.runIf(hasEngine[engine])(`on the ${engine} engine`, () => {
    test.each([
      [[1, 1 << 24, 1]],
      [[1, 1 << 23, 2]],
      [[1, 1 << 19, 32]],
      [[1 << 9, 1 << 15, 1]],
      [[1 << 19, 32, 1]],
    ])('crossEntropy of float16 %j takes under a tenth of its input and gradient', async (shape) => {
      const k = await createCpu({ engine });
      const [input, target] = [k.empty(shape, 'float16'), labels(k, [shape[0]!, shape[2]!], 2)];
      const bytes = workspaceOf(k, () => k.crossEntropyWithGrad(input, target, { axis: 1 }));
      expect(bytes).toBeLessThan(0.1 * 4 * input.size);
      k.dispose();
    });

    test.each(['cholesky', 'choleskyInverse'] as const)(
      '%s takes one workspace, of about its input',
      async (op) => {
        const k = await createCpu({ engine });
        const matrix = matrices(k, 1, 1000, 'float64');
        const bytes = workspaceOf(k, () => k[op](matrix));
        expect(bytes).toBeGreaterThan(0);
        expect(bytes).toBeLessThan(1.15 * 8 * matrix.size);
        k.dispose();
      },
    );
  });
}
