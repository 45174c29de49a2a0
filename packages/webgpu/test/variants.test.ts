import { runConformance } from '@loglik/conformance';
import { variants } from '@loglik/webgpu/variants';
import { expect, it } from 'vitest';
import { gpu } from './adapter.js';

/** Shapes that reach what the variants force: streamed rows, looping workgroups, split sums and panels. */
const filter = new RegExp(
  [
    String.raw`^(crossEntropyWithGrad|logSoftmax) sweep \w+\[(300,30|3,4100|3,70,5)\]`,
    '^nllLoss many ignored',
    String.raw`^choleskySolve sweep complex64\[2,70,70\]`,
    String.raw`^focalLossWithGrad labels \w+\[50,80\]`,
    String.raw`^gaussianNllLossWithGrad sweep float32`,
    String.raw`^cholesky(Inverse)? sweep float32\[19,7,7\]`,
    String.raw`^cholesky(Inverse|Solve)? sweep float32\[2,70,70\]`,
  ].join('|'),
);

// The first variant is what `createWebGpu()` gives.
it.skipIf(!gpu).each(variants.slice(1))('conforms with $name', async ({ create }) => {
  const report = await runConformance(create, { tier: 'quick', filter, print: false });
  expect(report.failures).toEqual([]);
  expect(report.passed).toBeGreaterThan(15);
});
