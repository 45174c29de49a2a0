// The ways to configure CMakeLists.txt.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { nodeApiIncludes, type Project } from '../../../scripts/lib/cmake.js';
import { hostPlatform } from '../src/device/native/platform.js';

export const PACKAGE = fileURLToPath(new URL('..', import.meta.url));

export function nativeEngine(compiler: string, instructionSets: readonly string[], flags = '-O2'): Project {
  const name = hostPlatform();
  return {
    folder: PACKAGE,
    name,
    toolchain: { CMAKE_CXX_COMPILER: compiler },
    settings: {
      CMAKE_CXX_FLAGS: flags,
      LOGLIK_INSTRUCTION_SETS: instructionSets,
      NODE_API_INCLUDES: nodeApiIncludes(PACKAGE),
    },
    destination: join(PACKAGE, 'npm', name),
  };
}

export function arm64Engine(compiler: string): Project {
  return {
    ...nativeEngine(compiler, []),
    name: 'cross-arm64',
    toolchain: {
      CMAKE_CXX_COMPILER: compiler,
      CMAKE_SYSTEM_NAME: 'Linux',
      CMAKE_SYSTEM_PROCESSOR: 'aarch64',
    },
    destination: join(PACKAGE, 'npm', 'linux-arm64'),
  };
}

export const ZIG_TARGETS = {
  'win32-x64': { system: 'Windows', target: 'x86_64-windows-gnu' },
  'linux-x64-musl': { system: 'Linux', target: 'x86_64-linux-musl' },
};

/** Zig's clang comes with these systems' libraries, on any machine. GCC misaligns vectors on the stack of Windows. */
export function zigEngine(zig: string, platform: keyof typeof ZIG_TARGETS): Project {
  const { system, target } = ZIG_TARGETS[platform];
  return {
    ...nativeEngine(zig, [], '-O2 -s'),
    name: `zig-${platform}`,
    toolchain: {
      CMAKE_CXX_COMPILER: [zig, 'c++', '-target', target].join(';'),
      CMAKE_SYSTEM_NAME: system,
      CMAKE_SYSTEM_PROCESSOR: 'x86_64',
      ZIG: zig,
    },
    destination: join(PACKAGE, 'npm', platform),
  };
}

export function wasmEngine(compiler: string): Project {
  return {
    folder: PACKAGE,
    name: 'wasm',
    toolchain: {
      CMAKE_CXX_COMPILER: compiler,
      CMAKE_CXX_COMPILER_TARGET: 'wasm32',
      CMAKE_SYSTEM_NAME: 'Generic',
      CMAKE_SYSTEM_PROCESSOR: 'wasm32',
      // There is no C library for CMake's trial program to link with.
      CMAKE_CXX_COMPILER_WORKS: 'ON',
      CMAKE_TRY_COMPILE_TARGET_TYPE: 'STATIC_LIBRARY',
    },
    settings: { CMAKE_CXX_FLAGS: '-Os' },
    destination: join(PACKAGE, 'build'),
  };
}
