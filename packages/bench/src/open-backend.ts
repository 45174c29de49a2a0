import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Backend } from '@loglik/core';
import type { BackendName } from './workload.js';

interface Packages {
  cpu: typeof import('@loglik/cpu');
  webgpu: typeof import('@loglik/webgpu');
  'cuda-node': typeof import('@loglik/cuda-node');
}

/** `build` is a built checkout, or a folder in which the packages are installed. */
function entryIn(build: string, name: keyof Packages): string {
  const manifest = [`packages/${name}`, `node_modules/@loglik/${name}`]
    .map((folder) => resolve(build, folder, 'package.json'))
    .find((file) => existsSync(file));
  if (!manifest) throw new Error(`${build} has neither packages/${name} nor node_modules/@loglik/${name}`);
  return pathToFileURL(createRequire(manifest).resolve(`@loglik/${name}`)).href;
}

export async function openBackend(
  name: BackendName,
  { threads, build }: { threads?: number; build?: string } = {},
): Promise<Backend> {
  const load = <Name extends keyof Packages>(folder: Name): Promise<Packages[Name]> => {
    const specifier = build === undefined ? `@loglik/${folder}` : entryIn(build, folder);
    return import(specifier);
  };
  if (name === 'cuda') return (await load('cuda-node')).createCuda();
  if (name === 'webgpu') return (await load('webgpu')).createWebGpu();
  const { createCpu } = await load('cpu');
  // Beside the JavaScript peers, which have one thread, so does WebAssembly.
  return createCpu(
    name === 'wasm' ? { engine: 'wasm', threads: threads ?? 1 } : { engine: 'native', threads },
  );
}
