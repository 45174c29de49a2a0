import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { figures, runExample } from './run-example.js';

const required = process.env.LOGLIK_REQUIRE?.split(',') ?? [];

// The figures are PyTorch's, in float64. WebGPU computes in float32.
it.for([
  ['cpu', 6],
  ['wasm', 6],
  ['webgpu', 4],
  ['cuda', 6],
] as const)("gives PyTorch's results on %s", async ([backend, decimals], { skip }) => {
  const output = await runExample('demo', '--backend', backend).catch((error) => {
    if (required.includes(backend) || !error.stderr.startsWith('BACKEND_UNAVAILABLE')) throw error;
    console.warn(`SKIPPED the demo on ${backend}: ${error.stderr}`);
    return skip();
  });
  const near = (value: number) => expect.closeTo(value, decimals);
  expect(figures(output, 'training loss')).toEqual([near(0.162709), near(0.0673)]);
  expect(output.match(/\d+ of 360/g)).toEqual(['321 of 360', '311 of 360']);
  expect(figures(output, 'mean test loss')).toEqual([near(1.022574)]);
  expect(figures(output, 'marginal likelihood')[0]).toBeCloseTo(383.3749, decimals - 2);
  // These are statsmodels'. WebGPU fits only the Nile.
  const likelihoods = backend === 'webgpu' ? [-632.546] : [-632.546, -127.752];
  expect(figures(output, 'log-likelihood')).toEqual(
    likelihoods.map((value) => expect.closeTo(value, backend === 'webgpu' ? 1 : 3)),
  );
  expect(figures(output, 'in ten years')[0]).toBeCloseTo(798.4, 0);
  const charts = [...output.matchAll(/chart: (.*)/g)].map(([, file]) => readFileSync(file, 'utf8'));
  expect(charts).toEqual(
    Array(likelihoods.length).fill(expect.stringMatching(/^<svg[^]*aria-label="area"[^]*<\/svg>$/)),
  );
});

it('names the backends when given another', async () => {
  await expect(runExample('demo', '--backend', 'metal')).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringContaining('one of cpu, wasm, webgpu, cuda'),
  });
});
