// Builds the engines that this machine has compilers for: `build.ts [native|wasm|arm64|win32-x64|linux-x64-musl]...`.
// A missing compiler is an error for an engine that is named here or in LOGLIK_REQUIRE.
// With none named, those in LOGLIK_SKIP (cpu, wasm) stay as they are.
// LOGLIK_INSTRUCTION_SETS=avx2 compiles fewer instruction sets, for quicker rounds of tuning.
import './generate.js';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { buildProject } from '../../../scripts/lib/cmake.js';
import { listIn } from '../../../scripts/lib/process.js';
import { findCompiler } from '../../../scripts/lib/compilers.js';
import { hostPlatform } from '../src/device/native/platform.js';
import { PACKAGE, type ZIG_TARGETS, arm64Engine, nativeEngine, wasmEngine, zigEngine } from './engines.js';

const named = process.argv.slice(2);
const skipped = listIn('LOGLIK_SKIP').map((name) => (name === 'cpu' ? 'native' : name));

function leaveOut(what: string, backend: string, reason: string): void {
  if (named.length > 0 || listIn('LOGLIK_REQUIRE').includes(backend))
    throw new Error(`Cannot build ${what}: ${reason}`);
  console.warn(`@loglik/cpu: LEFT OUT ${what}: ${reason}`);
}

function buildWithZig(platform: keyof typeof ZIG_TARGETS): void {
  const zig = findCompiler('zig');
  if (zig) buildProject(zigEngine(zig, platform));
  else leaveOut(`the ${platform} addon`, 'cpu', 'it needs zig, on PATH or in ZIG.');
}

function buildNative(): void {
  const [compiler, platform] = [findCompiler('native'), hostPlatform()];
  if (platform === 'win32-x64') return buildWithZig(platform);
  if (!existsSync(join(PACKAGE, 'npm', platform)))
    return leaveOut('the native engine', 'cpu', `it has no build for ${platform}.`);
  if (!compiler)
    return leaveOut(
      'the native engine',
      'cpu',
      'no C++ compiler was found. Install g++ 11 or later, or set CXX.',
    );
  const sets = listIn('LOGLIK_INSTRUCTION_SETS');
  buildProject(nativeEngine(compiler, sets));
  if (sets.length > 0) console.warn(`@loglik/cpu: ${sets[0]} STANDS IN for any instruction set but ${sets}.`);
}

function buildArm64(): void {
  const compiler = findCompiler('arm64');
  const reason = 'no cross compiler was found. On Debian: apt-get install g++-aarch64-linux-gnu';
  if (compiler) buildProject(arm64Engine(compiler));
  else leaveOut('the arm64 addon', 'cpu', reason);
}

function buildWasm(): void {
  const compiler = findCompiler('wasm');
  if (compiler) return void buildProject(wasmEngine(compiler));
  leaveOut(
    'the WebAssembly engine',
    'wasm',
    'no clang can link WebAssembly. Set WASM_CXX, or on Debian: apt-get install clang-19 lld-19',
  );
  rmSync(join(PACKAGE, 'build/loglik-cpu.wasm'), { force: true });
}

const BUILDS: Record<string, () => void> = {
  native: buildNative,
  wasm: buildWasm,
  arm64: buildArm64,
  'win32-x64': () => buildWithZig('win32-x64'),
  'linux-x64-musl': () => buildWithZig('linux-x64-musl'),
};

for (const name of named.length > 0 ? named : ['native', 'wasm'].filter((name) => !skipped.includes(name))) {
  const step = BUILDS[name];
  if (!step) throw new Error(`Unknown engine ${name}. Choose from ${Object.keys(BUILDS).join(', ')}.`);
  step();
}
