import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { ROOT, capture } from '../scripts/lib/process.js';
import { npm, runConsumer, scratchFolder, startProject, testConsumer, worksOn } from './project.js';
import { testRuntimes } from './runtimes.js';

const repository = scratchFolder();
const project = scratchFolder();

/** npm installs a commit, and the test is of the files as they are now. */
function commitWorkingTree(): void {
  capture(['git', 'init', repository]);
  const settings = ['user.name=loglik', 'user.email=', 'commit.gpgsign=false'];
  const ownExcludes = join(ROOT, '.git/info/exclude');
  if (existsSync(ownExcludes)) settings.push(`core.excludesFile=${ownExcludes}`);
  const flags = [
    `--git-dir=${repository}/.git`,
    `--work-tree=${ROOT}`,
    ...settings.flatMap((x) => ['-c', x]),
  ];
  capture(['git', ...flags, 'add', '--all']);
  capture(['git', ...flags, 'commit', '--no-verify', '--message', 'Snapshot']);
}

// It compiles every kernel.
beforeAll(() => {
  commitWorkingTree();
  startProject(project);
  npm(project, 'install', '--allow-git=all', `git+${pathToFileURL(repository)}`);
}, 1_800_000);

test('works with nothing else installed', () => {
  const program = "require('@loglik/cpu').createCpu().then((k) => console.log(k.info.engine))";
  expect(capture([process.execPath, '--eval', program], { cwd: project }).trim()).toBe('native');
});

test('leaves a tree that npm finds complete', () => {
  expect(npm(project, 'ls', '--all')).toContain('@loglik/cpu@');
});

test('outlives a later install of another package', () => {
  npm(project, 'install', '--allow-git=all', '@tensorflow/tfjs-core@4');
  expect(runConsumer(project).cpu).toEqual(worksOn('native'));
});

testConsumer(project);
testRuntimes(project);
