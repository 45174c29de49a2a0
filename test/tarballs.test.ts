import { readFileSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { publint } from 'publint';
import { formatMessage } from 'publint/utils';
import { beforeAll, describe, expect, test } from 'vitest';
import { HOST_PACKAGES, LIBRARIES, pack } from '../scripts/lib/packages.js';
import { ROOT, capture } from '../scripts/lib/process.js';
import { isMet } from '../scripts/lib/system-packages.js';
import { npm, runConsumer, scratchFolder, startProject, testConsumer, worksOn } from './project.js';
import { testRuntimes } from './runtimes.js';
import { testServers } from './servers.js';

const project = scratchFolder();
const installed = (name: string, file = '') => join(project, 'node_modules', name, file);
const tarballs = new Map<string, string>();

beforeAll(() => {
  for (const each of HOST_PACKAGES) tarballs.set(each.name, pack(each, join(project, 'tarballs')));
  startProject(project);
  npm(project, 'install', '--ignore-scripts', ...tarballs.values());
});

testConsumer(project);
testServers(project);
testRuntimes(project);

test.for(HOST_PACKAGES)('$name has a licence, a README and no install script', ({ name }) => {
  expect(readdirSync(installed(name))).toEqual(expect.arrayContaining(['LICENSE', 'README.md']));
  const { scripts = {} } = JSON.parse(readFileSync(installed(name, 'package.json'), 'utf8'));
  expect(Object.keys(scripts).filter((script) => script.endsWith('install'))).toEqual([]);
});

describe.each(LIBRARIES)('$name', ({ name }) => {
  test('passes publint', async () => {
    const tarball = Uint8Array.from(readFileSync(tarballs.get(name)!)).buffer;
    const { messages, pkg } = await publint({ pack: { tarball }, level: 'warning' });
    expect(messages.map((message) => formatMessage(message, pkg))).toEqual([]);
  });

  test('passes attw', () => {
    const attw = join(ROOT, 'node_modules/.bin/attw');
    expect(capture([attw, tarballs.get(name)!])).toContain('No problems found');
  });
});

// Last, since it breaks the project.
test("without the platform's packages, cpu runs on WebAssembly and cuda says what is missing", ({ skip }) => {
  skip(!isMet('wasm'), 'the WebAssembly engine was not built');
  for (const { name } of HOST_PACKAGES.filter(({ os }) => os)) rmSync(installed(name), { recursive: true });
  expect(runConsumer(project)).toMatchObject({
    cpu: worksOn('wasm'),
    cuda: { code: 'BACKEND_UNAVAILABLE', message: expect.stringContaining('linux-x64') },
  });
});
