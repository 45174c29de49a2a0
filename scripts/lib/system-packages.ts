import { findCompiler, findProgram } from './compilers.js';
import { capture, succeeds, type Command } from './process.js';
import { selectWebGpuDriver } from './webgpu-driver.js';

interface Need {
  /** What cannot be done without it. */
  purpose: string;
  /** Debian's names. */
  packages: readonly string[];
  isMet(): boolean;
}

const hasAny = (...programs: (string | undefined)[]): boolean => !!findProgram(...programs);

/** Other releases lay some lines out differently. */
export const CLANG_FORMAT = process.env.CLANG_FORMAT ?? 'clang-format-19';

const NEEDS = {
  cmake: {
    purpose: 'building the kernels',
    packages: ['cmake', 'ninja-build'],
    isMet: () => hasAny('cmake') && hasAny('ninja'),
  },
  ccache: { purpose: 'compiling each file only once', packages: ['ccache'], isMet: () => hasAny('ccache') },
  cpu: {
    purpose: 'the native engine',
    packages: ['g++'],
    isMet: () => !!findCompiler('native'),
  },
  wasm: {
    purpose: 'the WebAssembly engine',
    packages: ['clang-19', 'lld-19'],
    isMet: () => !!findCompiler('wasm'),
  },
  browser: {
    purpose: 'the tests in a browser',
    packages: ['chromium'],
    isMet: () => hasAny(process.env.CHROMIUM_PATH, 'chromium', 'chromium-browser', 'google-chrome'),
  },
  webgpu: { purpose: 'WebGPU in Node', packages: ['chromium', 'libvulkan1'], isMet: selectWebGpuDriver },
  arm64: {
    purpose: 'the cross-compiled arm64 addon',
    packages: ['g++-aarch64-linux-gnu'],
    isMet: () => !!findCompiler('arm64'),
  },
  format: {
    purpose: 'formatting C++ and CUDA',
    packages: ['clang-format-19'],
    isMet: () => hasAny(CLANG_FORMAT),
  },
} satisfies Record<string, Need>;

type NeedName = keyof typeof NEEDS;

export const isMet = (name: NeedName): boolean => NEEDS[name].isMet();

/** How to run apt-get here with no password, if that can be done. */
function findApt(): Command | undefined {
  if (!hasAny('apt-get')) return undefined;
  const apt = ['env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '-o', 'DPkg::Lock::Timeout=300'] as const;
  if (process.getuid?.() === 0) return apt;
  return succeeds(['sudo', '-n', 'true']) ? ['sudo', '-n', ...apt] : undefined;
}

let hasUpdatedLists = false;

function install({ purpose, packages }: Need): boolean {
  const apt = process.env.LOGLIK_SYSTEM_INSTALL === '0' ? undefined : findApt();
  if (!apt) return false;
  console.error(`Installing ${packages.join(' and ')} with apt-get, for ${purpose}...`);
  // One unreachable source fails the update, and the install may still work.
  hasUpdatedLists ||= succeeds([...apt, 'update']);
  try {
    capture([...apt, 'install', '--yes', '--no-install-recommends', ...packages]);
    return true;
  } catch (error) {
    console.error((error as Error).message);
    return false;
  }
}

/** Installs what is lacking, where it can. Gives a line, with the command to run, for each need still unmet. */
export function provide(...names: NeedName[]): string[] {
  return names
    .map((name): Need => NEEDS[name])
    .filter((need) => !need.isMet() && !(install(need) && need.isMet()))
    .map(
      ({ purpose, packages }) =>
        `This machine lacks the tools for ${purpose}. On Debian: sudo apt-get install ${packages.join(' ')}`,
    );
}

/** As `provide`, for a command that cannot go on without them. */
export function demand(...names: NeedName[]): void {
  const unmet = provide(...names);
  if (unmet.length > 0) throw new Error(unmet.join('\n'));
}
