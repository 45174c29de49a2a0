import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type BenchmarkRecord, nameOf, shortBenchmark } from '@loglik/bench';
import { createCpu } from '@loglik/cpu';
import { afterAll, describe, expect, it } from 'vitest';
import { hasEngine } from '../../cpu/test/engines.js';
import { OPS } from '../src/ops/index.js';

const folder = mkdtempSync(join(tmpdir(), 'loglik-bench-'));
afterAll(() => rmSync(folder, { recursive: true }));

const cli = fileURLToPath(new URL('../dist/cli.js', import.meta.url));
const bench = (...args: string[]) =>
  spawnSync(process.execPath, [cli, '--seconds', '0.002', ...args], { encoding: 'utf8' });

function record(...args: string[]): BenchmarkRecord {
  const out = join(folder, 'record.json');
  const { status, stdout, stderr } = bench(...args, '--commit', 'abc1234', '--out', out);
  expect(status, stdout + stderr).toBe(0);
  return JSON.parse(readFileSync(out, 'utf8'));
}

it('records whole fits beside the JavaScript peers, which reach the same peak', () => {
  const { fits, notes } = record('fits', '--filter', 'Local|ARMA|Logistic', '--python', 'no-such-python');
  expect(fits.map(({ peers }) => Object.keys(peers))).toEqual([
    ['augurs'],
    ['arima'],
    ['ml-logistic-regression'],
  ]);
  expect(notes).toEqual([expect.stringMatching(/^Python was skipped/)]);
});

const SMALL_SHAPES = {
  elements: '[30,7]',
  classes: '[30,7]',
  rows: '[300,7]',
  matrices: '[3,5,5]',
  product: '[2,3,5,4]',
  layer: '[30,5,7]',
  mixture: '[3,20,5]',
  utterances: '[2,9,5,3]',
  points: '[2,6,3]',
  series: '[2,5,3,2]',
};

/** Every variant of every method, small. */
const EVERY_METHOD = OPS.flatMap(({ methods }) => Object.entries(methods)).flatMap(
  ([name, { variants, input }]) =>
    (variants?.map((variant) => `${name}:${variant}`) ?? [name]).map(
      (method) =>
        `${method} ${SMALL_SHAPES[input]} ${['matrices', 'mixture', 'points'].includes(input) ? 'float64' : 'float32'}`,
    ),
);
const named = (...names: string[]): string[] => names.flatMap((name) => ['--workload', name]);

it.runIf(hasEngine.wasm)(
  'times each JavaScript peer, checks its results, and reuses them from a file',
  () => {
    const peersFile = join(folder, 'peers.json');
    // Two calls in a row, transcripts, Gaussian processes and series are timed only beside the Python peers.
    const workloads = EVERY_METHOD.filter(
      (name) => !/\+|^(ctc|kernelMatrix|gaussianProcess|stateSpace|kalman)/.test(name),
    );
    const peersOf = (name: string) => {
      if (/^(scoreTokens|klDivergence)|:capped/.test(name)) return 'tfjs,jax-js';
      return name.endsWith('64') ? 'jax-js,numpy-ts,ml-matrix' : 'tfjs,jax-js,numpy-ts';
    };
    const args = ['--backend', 'wasm', ...named(...workloads), '--peers-file', peersFile];
    const first = record(...args);
    expect(first.notes).toEqual([]);
    expect(first.commit).toBe('abc1234');
    expect(first.rows.filter((row) => !(row.microseconds > 0 && row.floor! > 0))).toEqual([]);
    expect(first.rows.map((row) => `${nameOf(row)}: ${Object.keys(row.peers)}`)).toEqual(
      workloads.map((name) => `${name}: ${peersOf(name)}`),
    );

    // A peer whose kept result is made wrong is left out; the others keep their times.
    const kept = JSON.parse(readFileSync(peersFile, 'utf8'));
    kept.timings['ml-matrix']['cholesky [3,5,5] float64'][0].samples[0][0] *= 1.001;
    writeFileSync(peersFile, JSON.stringify(kept));
    const second = record(...args);
    expect(second.notes).toEqual([expect.stringMatching(/^ml-matrix .* left out of cholesky /)]);
    delete first.rows.find((row) => row.op === 'cholesky')!.peers['ml-matrix'];
    expect(second.rows.map((row) => row.peers)).toEqual(first.rows.map((row) => row.peers));

    expect(bench('--backend', 'cpu', '--peers-file', peersFile).stderr).toContain('Name another file');
  },
);

const python = process.env.LOGLIK_PYTHON;
it.runIf(python)('agrees with PyTorch and JAX on every method (LOGLIK_PYTHON names their Python)', () => {
  const { notes, rows } = record('--python', python!, '--peers', 'torch,jax', ...named(...EVERY_METHOD));
  expect(notes).toEqual([]);
  const hasOnlyJax = (op: string) => /^(stateSpace|kalman)/.test(op);
  const compared = rows.filter(
    ({ op, peers }) => (peers.torch || peers.torchComposed || hasOnlyJax(op)) && peers.jax,
  );
  expect(compared.map(nameOf)).toEqual(EVERY_METHOD);
  // PyTorch holds at least the logits and their logarithms.
  expect(rows.find((row) => row.peakBytes)!.peakBytes!.torch).toBeGreaterThanOrEqual(2 * 30 * 7 * 4);
});

it("records a call's peak memory, which holds its gradients but not its logits", () => {
  const args = ['--peers', 'none', '--python', join(folder, 'absent')];
  const [row] = record(...args, ...named('linearCrossEntropyWithGrad [4096,4,8192] float32')).rows;
  expect(row!.peakBytes!.loglik).toBeGreaterThanOrEqual((4096 + 8192) * 4 * 4);
  expect(row!.peakBytes!.loglik).toBeLessThan(4096 * 8192 * 4);
});

it('keeps what it has measured when it is stopped, and names the peers that had not finished', () => {
  // A peer that gets ready, and stops the benchmark when it is told to start.
  const peer = join(folder, 'stopping-peer');
  const script = `read request; echo '{"versions":{}}'; read start; kill -TERM $PPID; exec sleep 60`;
  writeFileSync(peer, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const out = join(folder, 'stopped.json');
  const args = ['--python', peer, '--peers', 'torch', '--commit', 'abc1234', '--out', out];
  expect(bench(...args, ...named('softmax [3,3] float32')).status).toBe(1);
  const { rows, cutShort, notes } = JSON.parse(readFileSync(out, 'utf8')) as BenchmarkRecord;
  expect([rows.map(nameOf), cutShort]).toEqual([['softmax [3,3] float32'], ['torch']]);
  expect(notes).toContain('torch was cut short after 0 of 1 workloads.');
});

describe('beside another build', () => {
  // A build with no softmax, whose NLL does nothing, and so is faster than any that works.
  const other = join(folder, 'other');
  const cpu = join(other, 'node_modules/@loglik/cpu');
  mkdirSync(cpu, { recursive: true });
  writeFileSync(
    join(cpu, 'package.json'),
    JSON.stringify({ name: '@loglik/cpu', type: 'module', exports: './index.js' }),
  );
  writeFileSync(
    join(cpu, 'index.js'),
    `export const createCpu = async () => ({
      tensor: () => ({ dispose() {} }), scope: (run) => run(), nllLoss() {}, sync() {}, [Symbol.dispose]() {},
    });`,
  );

  it('fails on a workload that is slower, and notes one that the other lacks', () => {
    const { status, stdout } = bench(
      'against',
      other,
      ...named('nllLoss [1000000,3] float32', 'softmax [3,3] float32'),
    );
    expect(stdout).toContain('The other build cannot run softmax [3,3] float32');
    expect(stdout).toMatch(
      /1 of 1 workloads are over 3% slower than in the other build.\n +nllLoss \[1000000,3]/,
    );
    expect(status).toBe(1);
  });

  it('fails when nothing was compared', () => {
    expect(bench('against', other, ...named('softmax [3,3] float32'))).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('no workload that both builds can run'),
    });
  });
});

it('says so when there is no Python, and still sweeps', () => {
  const { notes, rows } = record(
    'sweep',
    '--filter',
    'cholesky by batch of n = 32',
    '--python',
    join(folder, 'absent'),
  );
  expect(notes).toEqual(
    ['torch was skipped', 'torchCompile was skipped', 'jax was skipped', 'no floors'].map((text) =>
      expect.stringContaining(text),
    ),
  );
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
  [['--commit', 'HEAD'], "--commit must be a commit's hash"],
  [['against'], 'against takes one folder'],
  [['against', folder], 'has neither packages/cpu nor'],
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
