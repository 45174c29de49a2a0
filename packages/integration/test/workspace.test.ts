import type { Backend, Tensor } from '@loglik/core';
import { expect, test } from 'vitest';
import { eachBackend } from './backends.js';

type Filled = (shape: number[], dtype?: 'float32' | 'uint8') => Tensor;

/** Each op on about `size` elements, with the share of its input's size that it may take as workspace. */
const WORKLOADS: [name: string, share: number, run: (k: Backend, filled: Filled, size: number) => unknown][] =
  [
    ['nllLossWithGrad', 0.1, (k, x, size) => k.nllLossWithGrad(x([size / 32, 32]), x([size / 32], 'uint8'))],
    [
      'crossEntropyWithGrad',
      0.1,
      (k, x, size) => k.crossEntropyWithGrad(x([size / 32, 32]), x([size / 32], 'uint8')),
    ],
    [
      'crossEntropy on long rows',
      0.1,
      (k, x, size) => k.crossEntropy(x([size / 2 ** 15, 2 ** 15]), x([size / 2 ** 15], 'uint8')),
    ],
    [
      'focalLossWithGrad',
      0.1,
      (k, x, size) => k.focalLossWithGrad(x([size / 64, 64]), x([size / 64], 'uint8')),
    ],
    [
      'gaussianNllLossWithGrad',
      0.1,
      (k, x, size) => k.gaussianNllLossWithGrad(x([size / 64, 64]), x([1, 64]), x([1, 64])),
    ],
    ['cholesky', 1.1, (k, x, size) => k.cholesky(x([size / 256, 16, 16]), { jitter: 1 })],
  ];

eachBackend(({ create }) => {
  test.for(WORKLOADS)(
    '%s takes its results and bounded workspace, at one size and at ten times that',
    async ([, share, run]) => {
      using k = await create();
      const kept: unknown[] = [];
      for (const size of [2 ** 18, 10 * 2 ** 18]) {
        const filled: Filled = (shape, dtype = 'float32') => {
          const length = shape.reduce((a, b) => a * b);
          const tensor = k.tensor(dtype === 'uint8' ? new Uint8Array(length) : new Float32Array(length), {
            shape,
          });
          kept.push(tensor);
          return tensor;
        };
        // Nothing is disposed, so all that the pool keeps was workspace.
        kept.push(run(k, filled, size));
        const { usedBytes, reservedBytes } = k.memory();
        await k.sync();
        expect(reservedBytes - usedBytes).toBeLessThanOrEqual(share * 4 * size);
      }
    },
  );
});
