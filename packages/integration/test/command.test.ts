import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { METHOD_DTYPES } from '@loglik/conformance';
import { afterAll, expect, test } from 'vitest';
import { eachBackend } from './backends.js';
import { CONFORMANCE, conformanceOf, program, runNode } from './run-node.js';

const folder = mkdtempSync(join(tmpdir(), 'loglik-'));
afterAll(() => rmSync(folder, { recursive: true }));

eachBackend((subject) => {
  test('passes the quick robustness checks', async () => {
    // Of the checks that compile every op, a software GPU runs the one that no CPU engine can. The rest are stress tests.
    const filter = subject.isSoftwareGpu ? '^(?!the same bits|.*every op)|passes on' : '';
    const exit = await runNode(
      [...conformanceOf(subject), '--robustness', '--tier', 'quick', '--filter', filter],
      280_000,
    );
    expect(exit).toEqual({ code: 0, output: expect.stringMatching(/\d+ passed, 0 failed/) });
  });
});

test('the command fails a wrong backend at every method, and writes its record', async () => {
  const file = join(folder, 'record.json');
  const exit = await runNode([
    CONFORMANCE,
    program('wrong-backend.mjs'),
    '--tier',
    'quick',
    '--filter',
    ' float32\\[',
    '--threads',
    '2',
    '--json',
    file,
  ]);
  expect(exit).toEqual({ code: 1, output: expect.stringMatching(/^FAIL nllLoss .* is .*, not /m) });
  const { ok, runs, support } = JSON.parse(readFileSync(file, 'utf8'));
  expect([ok, runs.length, runs[0].backend]).toEqual([false, 1, 'cpu']);
  const methods = Object.keys(support).filter((method) => support[method].float32 === 'failed');
  expect(methods).toEqual(Object.keys(METHOD_DTYPES));
});

test.for([
  ['--robustness', 'in flight, exactly', /^FAIL .* call \d+ gave/m],
  ['--robustness', 'steps of every op', /^FAIL .* heap memory grew/m],
  ['--robustness', 'never read', /^FAIL .* heap memory grew/m],
  ['--huge', 'matrices: cholesky .*17,17', /^FAIL .* in tile 1075 of 1076/m],
] as const)('%s fails a wrong backend at "%s"', async ([flag, filter, message]) => {
  const exit = await runNode([
    CONFORMANCE,
    program('wrong-backend.mjs'),
    flag,
    '--tier',
    'quick',
    '--filter',
    filter,
  ]);
  expect(exit).toEqual({ code: 1, output: expect.stringMatching(message) });
});

test("the command runs a module's variants", async () => {
  const args = [
    program('wrong-backend.mjs'),
    '--variants',
    '--tier',
    'quick',
    '--filter',
    '^logSoftmax sweep float32',
  ];
  const { code, output } = await runNode([CONFORMANCE, ...args]);
  expect(code).toBe(1);
  expect(output).toMatch(/^right .* 0 failed/m);
  expect(output).toMatch(/^wrong .* [1-9]\d* failed/m);
});

test.for([
  [[], 'usage:'],
  [['tpu'], 'cpu, wasm, webgpu, cuda'],
  [['cpu', '--tier', 'all'], 'quick, default, full'],
  [['cpu', '--fast'], '--fast'],
  [['cpu', '--threads', '0'], '--threads'],
  [['cpu', '--filter', '('], 'regular expression'],
] as [string[], string][])('the command refuses %j', async ([args, words]) => {
  expect(await runNode([CONFORMANCE, ...args])).toEqual({ code: 2, output: expect.stringContaining(words) });
});
