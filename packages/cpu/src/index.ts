import { openNative, warnOfWasm } from '#platform';
import { LoglikError, type Backend, type BackendOptions } from '@loglik/core';
import { createBackend, describe, invalidArgument, readFactoryOptions } from '@loglik/core/backend';
import { createDriver } from './driver.js';
import type { Engine } from './device/engine.js';
import { openWasm } from './device/wasm/engine.js';

export * from '@loglik/core';

export interface CpuOptions extends BackendOptions {
  /**
   * `'auto'`, the default, is the native engine where its binary loads, and WebAssembly elsewhere.
   * `info.engine` says which, and `info.nativeUnavailable` why.
   */
  engine?: 'auto' | 'native' | 'wasm';
  /** An upper bound. The default is the processors that this process may use. A page has more than one only if it is cross-origin isolated. */
  threads?: number;
}

const isUnavailable = (error: unknown): error is LoglikError =>
  error instanceof LoglikError && error.code === 'BACKEND_UNAVAILABLE';

async function openBest(threads: number | undefined): Promise<Engine> {
  try {
    return openNative({ threads });
  } catch (native) {
    if (!isUnavailable(native)) throw native;
    const engine = await openWasm({ threads, info: { nativeUnavailable: native.message } }).catch(
      (wasm: unknown) => {
        throw isUnavailable(wasm)
          ? new LoglikError(wasm.code, `${native.message}\n${wasm.message}`, { cause: native })
          : wasm;
      },
    );
    warnOfWasm(native.message);
    return engine;
  }
}

/** Opens a backend on the CPU. Its ops finish before they return. */
export async function createCpu(options?: CpuOptions): Promise<Backend> {
  const {
    engine = 'auto',
    threads,
    defaultDtype,
  } = readFactoryOptions('createCpu', options, ['engine', 'threads']);
  if (!['auto', 'native', 'wasm'].includes(engine)) {
    throw invalidArgument('createCpu', `engine must be 'auto', 'native' or 'wasm', got ${describe(engine)}`);
  }
  if (threads !== undefined && !(Number.isInteger(threads) && threads >= 1)) {
    throw invalidArgument('createCpu', `threads must be a whole number from 1, got ${describe(threads)}`);
  }
  const opened =
    engine === 'native'
      ? openNative({ threads })
      : await (engine === 'wasm' ? openWasm({ threads }) : openBest(threads));
  return createBackend(createDriver(opened), { defaultDtype });
}
