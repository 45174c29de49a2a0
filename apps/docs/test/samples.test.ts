import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LoglikError } from '@loglik/core';
import ts from 'typescript';
import { beforeAll, expect, test, vi } from 'vitest';
import { PAGES, ROOT } from './pages.js';
import { asShown } from './shown-output.js';

const FOLDER = join(ROOT, 'apps/docs/build/samples');
const OPEN_BACKEND = "import { createCpu } from '@loglik/cpu';\nusing k = await createCpu();\n";

const samples = PAGES.flatMap(({ path, text }) =>
  [...text.matchAll(/^```(?:ts|js|typescript|javascript)\b.*\n([^]*?)^```/gm)].map(([, code], i) => ({
    name: `${path}, sample ${i + 1}${code!.includes('await createCuda') ? ', on cuda' : ''}`,
    file: join(FOLDER, `${path.replace(/\W/g, '-')}-${i + 1}.ts`),
    code: /await create[A-Z]/.test(code!) ? code! : OPEN_BACKEND + code,
  })),
);

beforeAll(() => {
  rmSync(FOLDER, { recursive: true, force: true });
  mkdirSync(FOLDER, { recursive: true });
  for (const { file, code } of samples) writeFileSync(file, code);
});

test('the README and every op have a sample', () => {
  const wanted = PAGES.filter(({ path }) => path === 'README.md' || path.includes('/ops/'));
  expect(wanted.length).toBeGreaterThan(9);
  expect(wanted.filter(({ path }) => !samples.some(({ name }) => name.startsWith(path)))).toEqual([]);
});

test('the samples compile as strict TypeScript', () => {
  const { config } = ts.readConfigFile(join(ROOT, 'tsconfig.base.json'), ts.sys.readFile);
  const { options } = ts.convertCompilerOptionsFromJson(
    { ...config.compilerOptions, lib: ['ES2023', 'ESNext.Disposable', 'DOM'] },
    ROOT,
  );
  const host = ts.createCompilerHost(options);
  const program = ts.createProgram(
    samples.map(({ file }) => file),
    options,
    host,
  );
  expect(ts.formatDiagnostics(ts.getPreEmitDiagnostics(program), host)).toBe('');
});

// `test.for` would cut the names short, and CI lets a test skip only if its name says cuda.
for (const { name, file, code } of samples) {
  test(`${name} prints what it shows`, async ({ skip, onTestFinished }) => {
    const log = vi.spyOn(console, 'log').mockImplementation(() => {});
    onTestFinished(() => log.mockRestore());
    await import(file).catch((error: unknown) => {
      const mayLackCuda = name.endsWith('cuda') && !process.env.LOGLIK_REQUIRE?.split(',').includes('cuda');
      if (!(mayLackCuda && error instanceof LoglikError && error.code === 'BACKEND_UNAVAILABLE')) throw error;
      skip(`needs cuda: ${error.message}`);
    });
    const comments = [...code.matchAll(/console\.log\(.*\); \/\/ (.*)/g)].map(([, comment]) => comment!);
    expect(comments).not.toEqual([]);
    expect(log.mock.calls.map((values, i) => asShown(comments[i] ?? '', values))).toEqual(comments);
  });
}

test('a wrong comment is noticed', () => {
  expect(asShown('0.693 [1, NaN]', [Math.LN2, Float32Array.of(1, NaN)])).toBe('0.693 [1, NaN]');
  for (const wrong of ['0.694', '1', '[0.693]', '0.693 0'])
    expect(asShown(wrong, [Math.LN2])).not.toBe(wrong);
});
