import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { nodeFileTrace } from '@vercel/nft';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import webpack from 'webpack';
import { hasNvidiaDriver } from '../scripts/lib/build.js';
import { ROOT, capture } from '../scripts/lib/process.js';
import { isMet } from '../scripts/lib/system-packages.js';
import { scratchFolder } from './project.js';

/** Declares that a server runs the native code of a project's packages, however it is deployed. */
export function testServers(project: string): void {
  const traced = scratchFolder();
  const source = (): string => {
    cpSync(join(ROOT, 'test/consumer/server.mjs'), join(project, 'server.mjs'));
    return join(project, 'server.mjs');
  };

  function expectNative(program: string): void {
    const worksOn = (engine: unknown) => ({ engine, variance: expect.closeTo(4, 2) });
    expect(JSON.parse(capture([process.execPath, program], { env: { NODE_PATH: '' } }))).toEqual({
      cpu: worksOn('native'),
      webgpu: isMet('webgpu') ? worksOn(expect.any(String)) : expect.any(String),
      // Only an addon that has loaded can look for the driver.
      cuda: hasNvidiaDriver()
        ? worksOn(expect.any(String))
        : expect.stringMatching(/no usable NVIDIA driver|built without nvcc|is built for linux/),
    });
  }

  test.for(['cjs', 'esm'] as const)('runs natively from an esbuild bundle in %s', async (format) => {
    const outfile = join(project, `esbuild.${format === 'cjs' ? 'cjs' : 'mjs'}`);
    await build({
      entryPoints: [source()],
      bundle: true,
      platform: 'node',
      format,
      outfile,
      logLevel: 'error',
    });
    expectNative(outfile);
  });

  test.for(['cjs', 'mjs'])('runs natively from a webpack bundle in %s', async (extension) => {
    const module = extension === 'mjs';
    const output = { path: project, filename: `webpack.${extension}`, module };
    const options = {
      entry: source(),
      mode: 'production',
      target: 'node20',
      output,
      experiments: { outputModule: module },
    } as const;
    const stats = await promisify(webpack)({ ...options, optimization: { minimize: false } });
    expect(
      [...stats.compilation.errors, ...stats.compilation.warnings].map(({ message }) => message),
    ).toEqual([]);
    expectNative(join(project, output.filename));
  });

  test('runs natively from the files that @vercel/nft traces', async () => {
    const { fileList } = await nodeFileTrace([source()], { base: project });
    for (const file of fileList) cpSync(join(project, file), join(traced, file));
    expectNative(join(traced, 'server.mjs'));
    const kernels = (root: string) =>
      readdirSync(join(root, 'node_modules/@loglik'), { recursive: true }).filter((file) =>
        file.endsWith('.fatbin'),
      );
    expect(kernels(traced)).toEqual(kernels(project));
  });
}
