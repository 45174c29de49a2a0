import { expect, test } from 'vitest';
import { eachBackend } from './backends.js';
import { program, runNode } from './run-node.js';

// Dawn itself aborts the process on these, whoever calls it. The limits page says so.
const BUSY_WORKER_SCENARIOS = [
  'outlives a worker that is terminated while it works',
  'outlives workers that exit or throw with a read in flight',
];

eachBackend(({ name }) => {
  test.for([
    'is never used',
    'is disposed',
    'is not disposed',
    'has work and a data error that nobody reads',
    'is disposed with a read in flight',
    'is dropped and collected',
    'meets process.exit after sync',
    'meets process.exit with a read in flight',
    'is disposed with a read in flight, and meets process.exit',
    'meets an uncaught error with a read in flight',
    'runs in workers and the main thread at once',
    'outlives a worker that is terminated while it waits',
    ...(name === 'webgpu' ? [] : BUSY_WORKER_SCENARIOS),
  ])('the process exits cleanly when the backend %s', async (scenario) => {
    const exit = await runNode(['--expose-gc', program('lifecycle.mjs'), name, scenario], 60_000);
    expect(exit).toEqual({ code: 0, output: expect.stringContaining('done') });
  });
});
