import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { capture, succeeds, type Command } from './process.js';
import { selectWebGpuDriver } from './webgpu-driver.js';

interface Need {
  /** What cannot be done without it. */
  purpose: string;
  /** Debian's names. */
  packages: readonly string[];
  isMet(): boolean;
}

const hasAny = (...programs: (string | undefined)[]): boolean =>
  programs.some((program) => program && succeeds([program, '--version']));

function linksWasm(compiler: string | undefined): boolean {
  const cwd = mkdtempSync(join(tmpdir(), 'loglik-probe-'));
  const flags = ['--target=wasm32', '-nostdlib', '-Wl,--no-entry', '-xc++', '-'];
  const isLinked = !!compiler && succeeds([compiler, ...flags], { cwd });
  rmSync(cwd, { recursive: true });
  return isLinked;
}

/** Other releases lay some lines out differently. */
export const CLANG_FORMAT = process.env.CLANG_FORMAT ?? 'clang-format-19';

const NEEDS = {
  cpu: {
    purpose: 'the native engine',
    packages: ['g++'],
    isMet: () => hasAny(process.env.CXX, 'g++', 'c++', 'clang++'),
  },
  wasm: {
    purpose: 'the WebAssembly engine',
    packages: ['clang-19', 'lld-19'],
    isMet: () => [process.env.WASM_CXX, 'clang++-19', 'clang++'].some(linksWasm),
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
    isMet: () => hasAny('aarch64-linux-gnu-g++'),
  },
  format: {
    purpose: 'formatting C++ and CUDA',
    packages: ['clang-format-19'],
    isMet: () => hasAny(CLANG_FORMAT),
  },
} satisfies Record<string, Need>;

type NeedName = keyof typeof NEEDS;

export const isMet = (name: NeedName): boolean => NEEDS[name].isMet();

/** How to run apt-get here with no password, if that can be done and the user has not turned it off. */
function findApt(): Command | undefined {
  if (process.env.LOGLIK_SYSTEM_INSTALL === '0' || !hasAny('apt-get')) return undefined;
  const apt = ['env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '-o', 'DPkg::Lock::Timeout=300'] as const;
  if (process.getuid?.() === 0) return apt;
  return succeeds(['sudo', '-n', 'true']) ? ['sudo', '-n', ...apt] : undefined;
}

let hasUpdatedLists = false;

function install({ purpose, packages }: Need): boolean {
  const apt = findApt();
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
