// Builds the engines that this machine has compilers for: `build.ts [native|wasm|arm64]...`.
// A missing compiler is an error for an engine that is named here or in LOGLIK_REQUIRE.
// With none named, those in LOGLIK_SKIP (cpu, wasm) stay as they are.
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT, build, works } from './compile.js';
import { addonPath, nativeTarget, wasmTarget } from './targets.js';

const named = process.argv.slice(2);
const required = process.env.LOGLIK_REQUIRE?.split(',') ?? [];
const skipped = process.env.LOGLIK_SKIP?.split(',').map((name) => (name === 'cpu' ? 'native' : name)) ?? [];

function leaveOut(what: string, backend: string, reason: string): void {
  if (named.length > 0 || required.includes(backend)) throw new Error(`Cannot build ${what}: ${reason}`);
  console.warn(`@loglik/cpu: LEFT OUT ${what}: ${reason}`);
}

async function buildNative(): Promise<void> {
  const compiler = [process.env.CXX, 'g++', 'c++', 'clang++'].find((name) => name && works(name));
  if (!existsSync(dirname(addonPath(process.arch)))) {
    leaveOut('the native engine', 'cpu', `it has no build for ${process.platform}-${process.arch}.`);
  } else if (!compiler) {
    leaveOut('the native engine', 'cpu', 'no C++ compiler was found. Install g++ 11 or later, or set CXX.');
  } else {
    await build(nativeTarget(process.arch, compiler));
  }
}

async function buildArm64(): Promise<void> {
  const compiler = 'aarch64-linux-gnu-g++';
  if (works(compiler)) return build(nativeTarget('arm64', compiler));
  leaveOut(
    'the arm64 addon',
    'cpu',
    `${compiler} was not found. On Debian: apt-get install g++-aarch64-linux-gnu`,
  );
}

async function buildWasm(): Promise<void> {
  mkdirSync(join(ROOT, 'build'), { recursive: true });
  // Some builds of clang lack the target, and the linker is a package of its own.
  const probe = ['--target=wasm32', '-nostdlib', '-Wl,--no-entry', '-xc++', '-', '-o', 'build/probe.wasm'];
  const compiler = [process.env.WASM_CXX, 'clang++-19', 'clang++'].find((name) => name && works(name, probe));
  if (compiler) return build(wasmTarget(compiler));
  leaveOut(
    'the WebAssembly engine',
    'wasm',
    'no clang can link WebAssembly. Set WASM_CXX, or on Debian: apt-get install clang-19 lld-19',
  );
  rmSync(wasmTarget('').output, { force: true });
}

const BUILDS: Record<string, () => Promise<void>> = {
  native: buildNative,
  wasm: buildWasm,
  arm64: buildArm64,
};

for (const name of named.length > 0 ? named : ['native', 'wasm'].filter((name) => !skipped.includes(name))) {
  const step = BUILDS[name];
  if (!step) throw new Error(`Unknown engine ${name}. Choose from ${Object.keys(BUILDS).join(', ')}.`);
  await step();
}
