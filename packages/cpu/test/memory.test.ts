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

    test("a mixture's loss alone takes under a tenth of what its differences would", async () => {
      using k = await createCpu({ engine });
      const [components, rows, n] = [4, 20_000, 32];
      const covariance = k.tensor(matrices(k, components, n, 'float64').readSync(), {
        shape: [components, 1, n, n],
      });
      const zeros = (...shape: number[]) =>
        k.tensor(new Float64Array(shape.reduce((a, b) => a * b)), { shape });
      const [means, x] = [zeros(components, 1, n), zeros(rows, n)];
      const bytes = workspaceOf(k, () => k.multivariateGaussianNllLoss(means, x, covariance));
      expect(bytes).toBeLessThan(0.1 * 8 * components * rows * n);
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
