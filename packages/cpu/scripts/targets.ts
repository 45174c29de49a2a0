import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { KERNEL_NAMES } from '../src/kernels.js';
import { ROOT, kernelSources, type Target, type Unit } from './compile.js';

const COMMON = ['-std=c++17', '-Wall', '-Wextra', '-fvisibility=hidden'];

// The kernels see vectors and their lanes as the same memory, and fuse multiply-adds only where they say so.
const KERNEL = [
  ...COMMON,
  '-fno-strict-aliasing',
  '-ffp-contract=off',
  '-fno-math-errno',
  '-fno-trapping-math',
  '-fno-exceptions',
  '-fno-rtti',
];

const AVX2 = ['-mavx2', '-mfma', '-mf16c'];
const INSTRUCTION_SETS: Record<string, Record<string, readonly string[]>> = {
  x64: { avx512: [...AVX2, '-mavx512f', '-mavx512dq', '-mavx512bw', '-mavx512vl'], avx2: AVX2, baseline: [] },
  arm64: { baseline: [] },
};

const KERNEL_FUNCTIONS = KERNEL_NAMES.map((name) => name.replace(/[A-Z]/g, '_$&').toLowerCase());

function kernelUnits(flavour: string, flags: readonly string[]): Unit[] {
  return kernelSources().map((source) => ({
    source,
    flavour,
    flags: [
      ...KERNEL,
      ...flags,
      `-DLOGLIK_ISA=${flavour}`,
      ...(source.endsWith('dispatch.cc') ? [`-DLOGLIK_KERNELS=${KERNEL_FUNCTIONS.join()}`] : []),
    ],
  }));
}

export function addonPath(arch: string): string {
  return join(ROOT, 'npm', `${process.platform}-${arch}`, 'loglik-cpu.node');
}

/** `flags` go to every compilation and to the link. */
export function nativeTarget(arch: string, compiler: string, flags: readonly string[] = ['-O2']): Target {
  const require = createRequire(import.meta.url);
  const folderOf = (name: string): string => dirname(require.resolve(`${name}/package.json`));
  const glue = [
    ...COMMON,
    ...flags,
    '-fPIC',
    '-pthread',
    '-DNAPI_VERSION=8',
    '-DNAPI_CPP_EXCEPTIONS',
    '-DNODE_ADDON_API_CPP_EXCEPTIONS_ALL',
    '-DNODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS',
    '-isystem',
    folderOf('node-addon-api'),
    '-isystem',
    join(folderOf('node-api-headers'), 'include'),
  ];
  const linkFlags =
    process.platform === 'darwin'
      ? ['-undefined', 'dynamic_lookup']
      : ['-static-libstdc++', '-Wl,--exclude-libs,ALL,--gc-sections,-z,nodelete,-z,noexecstack'];
  return {
    name: `${process.platform}-${arch}`,
    compiler,
    units: [
      ...['addon/addon.cc', 'addon/thread-pool.cc'].map((source) => ({
        source,
        flavour: 'glue',
        flags: glue,
      })),
      ...Object.entries(INSTRUCTION_SETS[arch] ?? {}).flatMap(([name, own]) =>
        kernelUnits(name, [...flags, '-fPIC', ...own]),
      ),
    ],
    linkFlags: [...flags, '-shared', '-pthread', ...linkFlags],
    output: addonPath(arch),
  };
}

export function wasmTarget(compiler: string): Target {
  // Strength reduction would turn the constant offsets of loads, which are free, into additions.
  const flags = [
    '-mllvm',
    '-disable-lsr',
    '--target=wasm32',
    '-Os',
    '-msimd128',
    '-mbulk-memory',
    '-mnontrapping-fptoint',
    '-ffreestanding',
  ];
  return {
    name: 'wasm',
    compiler,
    units: [
      { source: 'addon/wasm.cc', flavour: 'glue', flags: [...KERNEL, ...flags] },
      ...kernelUnits('baseline', flags),
    ],
    // With the stack first, overflowing it traps instead of overwriting data.
    linkFlags: [
      '--target=wasm32',
      '-nostdlib',
      '-Wl,--no-entry,--strip-all,--compress-relocations,--stack-first,-z,stack-size=262144,--export=__heap_base',
    ],
    output: join(ROOT, 'build', 'loglik-cpu.wasm'),
  };
}
