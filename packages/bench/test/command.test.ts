import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type BenchmarkRecord, shortBenchmark } from '@loglik/bench';
import { createCpu } from '@loglik/cpu';
import { afterAll, expect, it } from 'vitest';
import { hasEngine } from '../../cpu/test/engines.js';

const folder = mkdtempSync(join(tmpdir(), 'loglik-bench-'));
afterAll(() => rmSync(folder, { recursive: true }));

const cli = fileURLToPath(new URL('../dist/cli.js', import.meta.url));
const bench = (...args: string[]) =>
  spawnSync(process.execPath, [cli, '--seconds', '0.005', ...args], { encoding: 'utf8' });

function record(...args: string[]): BenchmarkRecord {
  const out = join(folder, 'record.json');
  const { status, stdout, stderr } = bench(...args, '--out', out);
  expect(status, stdout + stderr).toBe(0);
  return JSON.parse(readFileSync(out, 'utf8'));
}

it.runIf(hasEngine.wasm)(
  'times each JavaScript peer, checks its results, and reuses them from a file',
  () => {
    const peersFile = join(folder, 'peers.json');
    const args = ['--backend', 'wasm', '--filter', 'Small calls|\\[256,32,32\\]', '--peers-file', peersFile];
    const first = record(...args);
    expect(first.notes).toEqual([]);
    expect(
      first.rows.every((row) => row.microseconds > 0 && (row.group === 'Small calls' || row.floor! > 0)),
    ).toBe(true);
    const peersOf = (op: string) => Object.keys(first.rows.find((row) => row.op === op)!.peers);
    expect(peersOf('focalLossWithGrad')).toEqual(['tfjs', 'jax-js', 'numpy-ts']);
    expect(peersOf('choleskyInverse')).toEqual(['jax-js', 'numpy-ts', 'ml-matrix']);

    // A peer whose kept result is made wrong is left out; the others keep their times.
    const kept = JSON.parse(readFileSync(peersFile, 'utf8'));
    kept.timings['ml-matrix']['cholesky [256,32,32] float64'][0].samples[0][0] *= 1.001;
    writeFileSync(peersFile, JSON.stringify(kept));
    const second = record(...args);
    expect(second.notes).toEqual([expect.stringMatching(/^ml-matrix .* left out of cholesky /)]);
    delete first.rows.find((row) => row.op === 'cholesky')!.peers['ml-matrix'];
    expect(second.rows.map((row) => row.peers)).toEqual(first.rows.map((row) => row.peers));

    expect(bench('--backend', 'cpu', '--peers-file', peersFile).stderr).toContain('Name another file');
  },
);

it('says so when there is no Python, and still sweeps', () => {
  const { notes, rows } = record(
    'sweep',
    '--filter',
    'cholesky by batch of n = 32',
    '--python',
    join(folder, 'absent'),
  );
  expect(notes).toEqual([expect.stringContaining('torch was skipped'), expect.stringContaining('no floors')]);
  expect(rows.slice(0, 3).map((row) => [row.shape[0], row.floor])).toEqual([
    [1, null],
    [2, null],
    [3, null],
  ]);
});

it('scales from one thread to all', () => {
  const counts = record('threads', '--filter', '65536').rows.map((row) => row.threads);
  expect([counts[0], counts.at(-1)]).toEqual([1, availableParallelism()]);
});

it.each([
  [['--backend', 'metal'], '--backend must be one of'],
  [['--filter', 'nothing'], 'matches no workload'],
  [['--peers', 'numpy'], 'A peer must be one of'],
  [['--seconds', 'long'], '--seconds must be a positive number'],
  [['--out', join(folder, 'absent', 'record.json')], 'no such file'],
])('refuses %j', (args, message) => {
  expect(bench(...args)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
});

it.runIf(hasEngine.wasm)('has a short benchmark that leaves no tensor behind', async () => {
  using k = await createCpu({ engine: 'wasm' });
  const results = [];
  for await (const result of shortBenchmark(k)) results.push(result);
  expect(results.map(({ done, total }) => `${done}/${total}`)).toEqual([
    '1/6',
    '2/6',
    '3/6',
    '4/6',
    '5/6',
    '6/6',
  ]);
  expect(results.every(({ rate }) => rate > 0 && rate < Infinity)).toBe(true);
  expect(k.memory().tensors).toBe(0);
});
