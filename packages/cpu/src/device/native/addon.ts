import { createRequire } from 'node:module';
import { unavailable } from '../unavailable.js';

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

const PLATFORMS = ['linux-x64', 'linux-arm64', 'darwin-arm64'];
const OTHERWISE = "engine: 'wasm' runs anywhere, more slowly.";

export function loadAddon(): Addon {
  const platform = `${process.platform}-${process.arch}`;
  if (!PLATFORMS.includes(platform)) {
    throw unavailable(
      `the native engine is built for ${PLATFORMS.join(', ')}, and this is ${platform}. ${OTHERWISE}`,
    );
  }
  const name = `@loglik/cpu-${platform}`;
  try {
    return createRequire(import.meta.url ?? __filename)(name) as Addon;
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const libc = process.platform === 'linux' ? ' It needs glibc, which Alpine lacks.' : '';
    const reason =
      code === 'MODULE_NOT_FOUND'
        ? 'is not installed. Install again without --omit=optional, on this platform, and keep it out of bundles; in a checkout, build it.'
        : `did not load (${message}).`;
    throw unavailable(`the native engine's binary, ${name}, ${reason}${libc} ${OTHERWISE}`, cause);
  }
}
