import { createRequire } from 'node:module';
import { unavailable } from '../unavailable.js';
import { hostPlatform } from './platform.js';

interface AddonEngine {
  readonly mailbox: ArrayBuffer;
  /** `undefined` stands for 0. */
  readonly run: () => number | undefined;
  allocate(bytes: number): number;
  free(address: number): void;
  dispose(): void;
}

/** What addon/addon.cc exports. */
export interface Addon {
  /** Those that this processor has, the best first. */
  readonly instructionSets: readonly string[];
  readonly Engine: new (instructionSet: number, threads: number) => AddonEngine;
  addressOf(view: ArrayBufferView): number;
  write(address: number, from: ArrayBufferView): void;
  read(address: number, to: ArrayBuffer): void;
}

/** webpack puts Node's own `require` in its place. */
declare const __non_webpack_require__: NodeJS.Require;
declare const __webpack_require__: unknown;

const PLATFORMS = ['linux-x64', 'linux-x64-musl', 'linux-arm64', 'darwin-arm64', 'win32-x64'];
const OTHERWISE = "engine: 'wasm' runs anywhere, more slowly.";

/** Tools that trace a server's files follow only a literal name. webpack would too, but drops the `else`. */
function requireAddon(platform: string): unknown {
  if (typeof __webpack_require__ === 'function') {
    return __non_webpack_require__(`@loglik/cpu-${platform}`);
  } else {
    const load = createRequire(import.meta.url ?? __filename);
    if (platform === 'linux-x64') return load('@loglik/cpu-linux-x64');
    if (platform === 'linux-x64-musl') return load('@loglik/cpu-linux-x64-musl');
    if (platform === 'win32-x64') return load('@loglik/cpu-win32-x64');
    return platform === 'linux-arm64' ? load('@loglik/cpu-linux-arm64') : load('@loglik/cpu-darwin-arm64');
  }
}

export function loadAddon(): Addon {
  const platform = hostPlatform();
  if (!PLATFORMS.includes(platform)) {
    throw unavailable(
      `the native engine is built for ${PLATFORMS.join(', ')}, and this is ${platform}. ${OTHERWISE}`,
    );
  }
  // A DLL names the program that it takes its functions from.
  if (process.platform === 'win32' && !/\\node\.exe$/i.test(process.execPath))
    throw unavailable(
      `on Windows the native engine loads only in node.exe, and this is ${process.execPath}. ${OTHERWISE}`,
    );
  const name = `@loglik/cpu-${platform}`;
  try {
    return requireAddon(platform) as Addon;
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const reason =
      code === 'MODULE_NOT_FOUND'
        ? 'is not installed. Install again without --omit=optional, on this platform and beside any bundle; in a checkout, build it.'
        : `did not load (${message}).`;
    throw unavailable(`the native engine's binary, ${name}, ${reason} ${OTHERWISE}`, cause);
  }
}
