import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { ROOT, capture, run } from './process.js';
import { demand, isMet } from './system-packages.js';

/** A checkout has its own, so a fresh clone compiles everything. */
export const COMPILER_CACHE = process.env.CCACHE_DIR ?? join(ROOT, 'build/ccache');

export interface Project {
  /** Holds CMakeLists.txt. */
  folder: string;
  /** It is built in `build/<name>`. */
  name: string;
  /** Settings that CMake reads only once, such as the compiler. A change starts the build afresh. */
  toolchain: Record<string, string>;
  settings: Record<string, string | readonly (string | number)[]>;
  destination: string;
}

export function nodeApiIncludes(folder: string): string[] {
  const require = createRequire(join(folder, 'package.json'));
  const folderOf = (name: string): string => dirname(require.resolve(`${name}/package.json`));
  return [folderOf('node-addon-api'), join(folderOf('node-api-headers'), 'include')];
}

/** Configures a project, compiles what has changed of `targets` or of all, and installs. Gives the installed files. */
export function buildProject(
  { folder, name, toolchain, settings, destination }: Project,
  targets: readonly string[] = [],
): string[] {
  demand('cmake');
  const tree = join(folder, 'build', name);
  // CMake cannot follow a checkout that has moved, either.
  const [stamp, identity] = [join(tree, 'toolchain.json'), JSON.stringify([tree, toolchain])];
  if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== identity)
    rmSync(tree, { recursive: true, force: true });

  const all = { ...toolchain, ...settings, CMAKE_CXX_COMPILER_LAUNCHER: isMet('ccache') ? 'ccache' : '' };
  const definitions = Object.entries(all).map(([key, value]) => `-D${key}=${[value].flat().join(';')}`);
  // With paths taken from the root, another checkout can share the cache.
  const env = { CCACHE_DIR: COMPILER_CACHE, CCACHE_BASEDIR: ROOT, CMAKE_BUILD_TYPE: undefined };
  capture(['cmake', '-S', folder, '-B', tree, '-G', 'Ninja', ...definitions], { env });
  writeFileSync(stamp, identity);

  const jobs = process.env.CMAKE_BUILD_PARALLEL_LEVEL ?? String(availableParallelism());
  run(['cmake', '--build', tree, '--parallel', jobs, ...targets.flatMap((each) => ['--target', each])], {
    env,
  });
  // CMake's own test for an unchanged file looks at whole seconds.
  capture(['cmake', '--install', tree, '--prefix', destination], { env: { CMAKE_INSTALL_ALWAYS: '1' } });
  const installed = readFileSync(join(tree, 'install_manifest.txt'), 'utf8').split('\n');
  return installed.filter(Boolean).map((file) => join(file));
}
