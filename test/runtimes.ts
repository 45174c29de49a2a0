import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'vite';
import { beforeAll, describe, expect, test } from 'vitest';
import { withPage } from '../packages/integration/test/browser.js';
import { ROOT, capture } from '../scripts/lib/process.js';
import { isMet } from '../scripts/lib/system-packages.js';
import { npm, scratchFolder, worksOn } from './project.js';

const passesOn = (engine: string) => ({ engine, failures: [], untried: [], mean: expect.closeTo(4, 4) });

/** Declares that a project's packages run in each runtime. */
export function testRuntimes(project: string): void {
  const tools = scratchFolder();
  const commands = {
    Node: [process.execPath],
    Bun: [join(tools, 'node_modules/.bin/bun')],
    Deno: [join(tools, 'node_modules/.bin/deno'), 'run', '--allow-all'],
  } as const;
  const env = { DO_NOT_TRACK: '1', DENO_NO_UPDATE_CHECK: '1', NO_COLOR: '1' };
  const run = (runtime: keyof typeof commands, program: string) =>
    JSON.parse(capture([...commands[runtime], program], { cwd: project, env }));

  describe.runIf(isMet('wasm'))('in each runtime', () => {
    beforeAll(async () => {
      npm(tools, 'install', '--prefix', tools, 'bun@1', 'deno@2');
      cpSync(join(ROOT, 'test/consumer/every-op.mjs'), join(project, 'every-op.mjs'));
      const start = "import { tryEveryOp } from './every-op.mjs';";
      const both = "console.log(JSON.stringify([await tryEveryOp('auto'), await tryEveryOp('wasm')]))";
      writeFileSync(join(project, 'both-engines.mjs'), start + both);
      const page = `<link rel="icon" href="data:,"><script type="module">${start} Object.assign(window, { tryEveryOp })</script>`;
      writeFileSync(join(project, 'index.html'), page);
      await build({ root: project, configFile: false, logLevel: 'error' });
    });

    test.for(['Node', 'Bun', 'Deno'] as const)(
      '%s runs every op and a fit on both CPU engines',
      (runtime) => {
        expect(run(runtime, 'both-engines.mjs')).toEqual([passesOn('native'), passesOn('wasm')]);
      },
    );

    test.runIf(isMet('webgpu')).for(['Bun', 'Deno'] as const)(
      '%s runs an op and a fit on WebGPU',
      (runtime) => {
        expect(run(runtime, 'run.mjs').webgpu).toEqual(worksOn('wgsl'));
      },
    );

    test.runIf(isMet('webgpu'))('Deno refuses a device that has been destroyed', () => {
      const program = `import { createWebGpu } from '@loglik/webgpu';
        const device = await (await navigator.gpu.requestAdapter()).requestDevice();
        device.destroy();
        console.log(JSON.stringify(await createWebGpu({ device }).then(() => 'opened', ({ code }) => code)));`;
      writeFileSync(join(project, 'destroyed.mjs'), program);
      expect(run('Deno', 'destroyed.mjs')).toBe('DEVICE_LOST');
    });

    withPage(
      (open) => {
        test('a Vite page runs every op and a fit', async () => {
          const page = await open();
          expect(await page.evaluate("tryEveryOp('auto')")).toEqual(passesOn('wasm'));
        });
      },
      join(project, 'dist'),
    );
  });
}
