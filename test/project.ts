import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { hasNvidiaDriver } from '../scripts/lib/build.js';
import { COMPILER_CACHE } from '../scripts/lib/cmake.js';
import { ROOT, capture } from '../scripts/lib/process.js';
import { isMet } from '../scripts/lib/system-packages.js';

/** An empty folder outside the checkout, removed after the suite. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'loglik-install-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A user's shell has none of what npm, vitest and CI set for these tests. */
const USER_ENV = Object.fromEntries(
  Object.keys(process.env)
    .filter((name) =>
      /^(LOGLIK_|NODE_(ENV|PATH)$|INIT_CWD$|npm_(package_|lifecycle_|config_local_prefix))/.test(name),
    )
    .map((name) => [name, undefined]),
);

export function npm(cwd: string, ...args: string[]): string {
  // An install from git builds the kernels again. The cache spares it the files that this checkout has compiled.
  const env = { ...USER_ENV, CCACHE_DIR: COMPILER_CACHE };
  return capture(['npm', ...args, '--no-audit', '--no-fund', '--prefer-offline'], { cwd, env });
}

export function startProject(folder: string): void {
  writeFileSync(join(folder, 'package.json'), '{ "name": "consumer", "private": true }');
  cpSync(join(ROOT, 'test/consumer/run.mjs'), join(folder, 'run.mjs'));
  for (const extension of ['ts', 'mts', 'cts']) {
    cpSync(join(ROOT, 'test/consumer/types.ts'), join(folder, `types-${extension}.${extension}`));
  }
}

export const runConsumer = (cwd: string, how = 'import') =>
  JSON.parse(capture([process.execPath, 'run.mjs', how], { cwd, env: USER_ENV }));

/** What run.mjs gives for a backend that works. */
export const worksOn = (engine: unknown) => ({
  engine,
  loss: expect.closeTo(Math.log(Math.exp(1) + Math.exp(2) + Math.exp(3)) - 1, 5),
  slope: expect.closeTo(1.5, 5),
});

const UNAVAILABLE = { code: 'BACKEND_UNAVAILABLE', message: expect.any(String) };

/** Declares what must hold in a project that has every package, however they were installed. */
export function testConsumer(cwd: string): void {
  test.for(['import', 'require'])('runs an op on each backend through %s', (how) => {
    const anyEngine = worksOn(expect.any(String));
    expect(runConsumer(cwd, how)).toEqual({
      cpu: worksOn('native'),
      wasm: isMet('wasm') ? worksOn('wasm') : UNAVAILABLE,
      webgpu: isMet('webgpu') ? anyEngine : UNAVAILABLE,
      cuda: hasNvidiaDriver() ? anyEngine : UNAVAILABLE,
      others: ['function', 'function'],
    });
  });

  test("runs the conformance suite's command", () => {
    const command = join(cwd, 'node_modules/.bin/loglik-conformance');
    const output = capture([command, 'cpu', '--tier', 'quick', '--filter', '^nllLoss '], { cwd });
    expect(output).toMatch(/[1-9]\d* passed, 0 failed/);
  });

  test.for([
    ['nodenext', 'nodenext', ['types-mts.mts', 'types-cts.cts']],
    ['bundler', 'esnext', ['types-ts.ts']],
    ['node10', 'commonjs', ['types-ts.ts']],
  ] as const)('compiles in strict TypeScript, resolving as %s', ([resolution, module, files]) => {
    const tsc = join(ROOT, 'node_modules/.bin/tsc');
    const flags = ['--strict', '--noEmit', '--target', 'es2022', '--module', module];
    expect(capture([tsc, ...flags, '--moduleResolution', resolution, ...files], { cwd })).toBe('');
  });
}
