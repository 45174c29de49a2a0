import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { succeeds } from './process.js';

export const findProgram = (...programs: (string | undefined)[]): string | undefined =>
  programs.find((program) => program && succeeds([program, '--version']));

/** Some builds of clang lack the target, and the linker is a package of its own. */
function linksWasm(compiler: string | undefined): boolean {
  const cwd = mkdtempSync(join(tmpdir(), 'loglik-probe-'));
  const flags = ['--target=wasm32', '-nostdlib', '-Wl,--no-entry', '-xc++', '-'];
  const isLinked = !!compiler && succeeds([compiler, ...flags], { cwd });
  rmSync(cwd, { recursive: true });
  return isLinked;
}

const COMPILERS = {
  native: () => findProgram(process.env.CXX, 'g++', 'c++', 'clang++'),
  wasm: () => [process.env.WASM_CXX, 'clang++-19', 'clang++'].find(linksWasm),
  zig: () => [process.env.ZIG, 'zig'].find((program) => program && succeeds([program, 'version'])),
  arm64: () => findProgram('aarch64-linux-gnu-g++'),
};

export const findCompiler = (target: keyof typeof COMPILERS): string | undefined => COMPILERS[target]();

/** nvcc and the toolkit's headers, which it names in a dry run. The addon is for linux-x64 alone. */
export function findCudaToolkit(): { nvcc: string; include: string } | undefined {
  if (process.platform !== 'linux' || process.arch !== 'x64') return undefined;
  for (const nvcc of [process.env.NVCC ?? 'nvcc', '/usr/local/cuda/bin/nvcc']) {
    const { stderr } = spawnSync(nvcc, ['--dryrun', '-c', 'any.cu'], { encoding: 'utf8' });
    const include = /INCLUDES="-I([^"]+)"/.exec(stderr ?? '')?.[1];
    if (include) return { nvcc, include };
  }
  return undefined;
}
