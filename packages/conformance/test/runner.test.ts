import { runConformance, runVariants, type Progress } from '@loglik/conformance';
import { LoglikError } from '@loglik/core';
import { expect, test, vi } from 'vitest';
import { BUGS, createPlain } from './plain-backend.js';

test('a backend with one op passes, and the rest shows as unsupported', async () => {
  let printed = '';
  let last: Progress | undefined;
  const report = await runConformance(() => createPlain(), {
    print: (text) => (printed += text),
    onProgress: (progress) => (last = progress),
  });
  expect(report.failures).toEqual([]);
  expect(report.ok).toBe(true);
  expect(report.table.nllLossWithGrad!.float32!.passed).toBeGreaterThan(100);
  expect(report.table.nllLossWithGrad!.float64!.passed).toBe(0);
  expect(printed).toMatch(/^nllLoss +unsupported +unsupported +\d+ ok +unsupported$/m);
  expect(printed).toMatch(/^cholesky( +unsupported){4}$/m);
  expect(last!.done).toBe(last!.total);
});

test('a driver without scaledSum refuses every broadcast before it runs a kernel, and passes', async () => {
  const kernel = vi.fn<() => void>();
  const kernels = {
    cholesky: kernel,
    choleskySolve: kernel,
    multivariateResidual: kernel,
    multivariateLoss: kernel,
  };
  const filter = /^(multivariateGaussianNllLoss broadcast,|nllLoss defaults).* float32\[/;
  const report = await runConformance(() => createPlain(undefined, kernels), { filter, print: false });
  expect(report.failures).toEqual([]);
  expect(report.missing).toContain('scaledSum');
  expect(kernel).not.toHaveBeenCalled();
});

test('a lack that is not allowed fails', async () => {
  const options = { tier: 'quick', filter: /^(nllLoss|cholesky) sweep float(32|64)/, print: false } as const;
  const report = await runConformance(() => createPlain(), { ...options, mayLack: ['float16', 'float64'] });
  expect(report.failures).toEqual([{ name: 'cholesky', message: 'the backend lacks it' }]);
  expect(report.missing.toSorted()).toEqual(['cholesky', 'float64']);
});

test('every deliberately wrong backend fails', async () => {
  const variants = BUGS.map((bug) => ({ name: bug, create: () => createPlain(bug) }));
  const reports = await runVariants(variants, { filter: /^nllLossWithGrad .*float32\[/, print: false });
  expect(reports.map(({ name, ok }) => [name, ok])).toEqual(BUGS.map((bug) => [bug, false]));
  for (const report of reports) expect(report.failures[0]!.name).toMatch(/^nllLossWithGrad /);
});

test('a run that checks nothing fails', async () => {
  const report = await runConformance(() => createPlain(), { filter: 'no such case', print: false });
  expect(report.failures).toEqual([{ name: 'run', message: 'no case was run' }]);
});

test('an unavailable variant is left out with a warning', async () => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const absent = {
    name: 'absent',
    create: () => Promise.reject(new LoglikError('BACKEND_UNAVAILABLE', 'no device')),
  };
  const options = { tier: 'quick', print: false } as const;
  const reports = await runVariants([absent, { name: 'present', create: () => createPlain() }], options);
  expect(reports.map(({ name, ok }) => [name, ok])).toEqual([['present', true]]);
  expect(warn).toHaveBeenCalledWith('SKIPPED variant absent: no device');
  await expect(runVariants([absent], options)).rejects.toMatchObject({ code: 'BACKEND_UNAVAILABLE' });
  warn.mockRestore();
});

test('a signal stops the run and the backend is disposed', async () => {
  const backend = createPlain();
  const controller = new AbortController();
  const run = runConformance(() => backend, {
    signal: controller.signal,
    onProgress: () => controller.abort(),
  });
  await expect(run).rejects.toMatchObject({ name: 'AbortError' });
  expect(() => backend.empty([1], 'float32')).toThrow(/disposed/);
});
