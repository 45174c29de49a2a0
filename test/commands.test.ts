import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { reportOf } from '../scripts/lib/api-report.js';
import { ALL_PACKAGES, LIBRARIES, readManifest, shortName } from '../scripts/lib/packages.js';
import { ROOT } from '../scripts/lib/process.js';
import { scratchFolder } from './project.js';

const scratch = scratchFolder();

function folderWith(name: string, files: Record<string, string>): string {
  const folder = join(scratch, name);
  mkdirSync(join(folder, 'dist'), { recursive: true });
  for (const [file, text] of Object.entries(files)) writeFileSync(join(folder, file), text);
  return folder;
}

test.for([
  [['demo', '--backend', 'metal'], 'one of cpu, wasm, webgpu, cuda; got "metal"'],
  [['demo', '--fast'], "Unknown option '--fast'"],
  [['bench', '--backend=toString'], 'one of cpu, wasm, webgpu, cuda'],
] as const)('refuses %s before building', ([args, message]) => {
  const { status, stderr } = spawnSync(process.execPath, ['scripts/main.mjs', ...args], { encoding: 'utf8' });
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining(message) });
  expect(stderr).not.toContain('Building');
});

test('the root names every published package and its dependencies, for installs from git', () => {
  const wanted = ALL_PACKAGES.flatMap((each) => [
    [each.name, `file:git-dist/${shortName(each)}`],
    ...Object.entries(each.dependencies ?? {}).filter(([name]) => !name.startsWith('@loglik/')),
  ]);
  expect(readManifest(ROOT).dependencies).toEqual(Object.fromEntries(wanted));
});

test('the API report follows a type that is not exported, and ignores comments', () => {
  const report = (name: string, declaration: string) => {
    const folder = folderWith(name, {
      'package.json': '{ "name": "example", "version": "1.0.0" }',
      'tsconfig.json': '{ "compilerOptions": { "types": [] }, "files": ["dist/index.d.ts"] }',
      'dist/index.d.ts': `${declaration}\ndeclare function open(options: Options): void;\nexport { open };`,
    });
    return reportOf({ ...LIBRARIES[0], folder });
  };
  const before = report('before', 'interface Options {\n  size: number;\n}');
  expect(report('comment', '/** A. */\ninterface Options {\n  /** B. */\n  size: number;\n}')).toBe(before);
  expect(report('change', 'interface Options {\n  size?: number;\n}')).not.toBe(before);
});

test('the summary ends with each failure, a broken file and a forbidden skip among them', () => {
  const cwd = folderWith('summary', {
    'broken.test.js': 'throw new Error("no import");',
    'mixed.test.js': "test('a', () => {}); test.skip('on a gpu', () => {}); test.skip('b', () => {});",
    'wrong.test.js': "test('c', () => expect(1).toBe(2));",
    'vitest.config.mjs': `import { TestSummary } from ${JSON.stringify(join(ROOT, 'scripts/lib/test-summary.ts'))};
      export default { test: { globals: true, reporters: [new TestSummary()] } };`,
  });
  const summarise = (...filters: string[]) => {
    const env = { ...process.env, LOGLIK_MAY_SKIP: 'on a gpu' };
    const vitest = join(ROOT, 'node_modules/.bin/vitest');
    const { status, stdout } = spawnSync(vitest, ['run', ...filters], { cwd, env, encoding: 'utf8' });
    return [status, ...stdout.trim().split('\n').slice(1)];
  };
  const skip = 'FAILED mixed.test.js > b: it may not be skipped here';
  expect(summarise('mixed')).toEqual([1, skip, '1 passed, 1 failed, 1 skipped']);
  expect(summarise()).toEqual([
    1,
    expect.stringContaining('FAILED wrong.test.js > c: expected 1 to be 2'),
    skip,
    'FAILED broken.test.js: no import',
    '1 passed, 3 failed, 1 skipped',
  ]);
});
