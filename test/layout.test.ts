import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { createCpu } from '@loglik/cpu';
import { describe, expect, test } from 'vitest';
import { ROOT } from '../scripts/lib/process.js';

const fileName = (name: string) => name.replaceAll(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

const k = await createCpu();
const OPS = Object.keys(k)
  .filter((name) => k.supports(name, 'float32') && !/(Backward|WithGrad)$/.test(name))
  .map(fileName);
k.dispose();
const PRIMITIVES = ['product', 'blend', 'convert', 'strided-sum', 'scaled-sum', 'centre', 'sum-of-squares'];
/** An op with no plan is composed in core. */
const KERNELS = [
  ...OPS.filter((op) => existsSync(join(ROOT, `packages/core/src/plans/${op}.ts`))),
  ...PRIMITIVES,
  // One kernel serves its loss, its filter and its smoother.
  'state-space',
];
const BACKENDS = { cpu: 'cc', webgpu: 'wgsl', 'cuda-node': 'cu' };

const missingIn = (folder: string, names: string[], extension: string) =>
  names.filter((name) => !existsSync(join(ROOT, folder, `${name}.${extension}`)));

test('the ops are found', () => {
  expect(OPS).toEqual(expect.arrayContaining(['nll-loss', 'log-sum-exp', 'matmul']));
  expect(KERNELS).toEqual(expect.arrayContaining(['nll-loss', 'cholesky-inverse']));
});

test.for(['core', 'conformance', 'bench'])('%s has a file for each op', (name) => {
  expect(missingIn(`packages/${name}/src/ops`, OPS, 'ts')).toEqual([]);
});

test('the docs have a page for each op', () => {
  expect(missingIn('apps/docs/pages/ops', OPS, 'md')).toEqual([]);
});

/** Where a backend keeps the kernel of each op and primitive. */
function kernelFolders(backend: string, extension: string, kernels: string[]) {
  const files = readdirSync(join(ROOT, 'packages', backend, 'kernels'), { recursive: true }) as string[];
  return kernels.map((name) => {
    const found = files.find((file) => basename(file) === `${name}.${extension}`);
    return found?.slice(0, -extension.length - 1) ?? `no kernel for ${name} in ${backend}`;
  });
}

describe.for(Object.entries(BACKENDS))('%s', ([backend, extension]) => {
  test('has the common rooms, and a launcher for each op and primitive', () => {
    expect(missingIn(`packages/${backend}/src`, ['driver', 'tuning', 'variants', 'ops/index'], 'ts')).toEqual(
      [],
    );
    expect(readdirSync(join(ROOT, 'packages', backend, 'src'))).toContain('device');
    expect(missingIn(`packages/${backend}/src/ops`, KERNELS, 'ts')).toEqual([]);
  });

  test('keeps each kernel where the others do', () => {
    const folders = kernelFolders(backend, extension, KERNELS);
    expect(folders.filter((path) => !/^(common|losses|matrices|series)\//.test(path))).toEqual([]);
    expect(folders).toEqual(kernelFolders('cpu', BACKENDS.cpu, KERNELS));
  });
});
