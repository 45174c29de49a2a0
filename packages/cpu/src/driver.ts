import { LoglikError } from '@loglik/core';
import { DTYPES, type Driver } from '@loglik/core/backend';
import { Call, OWN_WORKSPACE_BYTES } from './call.js';
import type { Engine, Memory } from './engine.js';
import { createKernels } from './kernels.js';
import type { Thresholds } from './thresholds.js';

function outOfMemory(bytes: number, cause?: unknown): LoglikError {
  const remedy = 'Dispose tensors that are no longer needed, or use a smaller batch';
  return new LoglikError('OUT_OF_MEMORY', `could not allocate ${bytes} bytes. ${remedy}`, { cause });
}

function newBytes(length: number): Uint8Array<ArrayBuffer> {
  try {
    return new Uint8Array(length);
  } catch (cause) {
    throw outOfMemory(length, cause);
  }
}

export function createDriver(engine: Engine, thresholds: Partial<Thresholds> = {}): Driver<Memory> {
  const { addressOf } = engine;
  const allocate = (bytes: number): Memory => {
    const address = engine.allocate(bytes);
    if (address === 0) throw outOfMemory(bytes);
    return { address };
  };
  const readSync = (memory: Memory, bytes: number): ArrayBuffer => {
    const copy = newBytes(bytes);
    engine.read(memory.address, copy);
    return copy.buffer;
  };
  return {
    name: 'cpu',
    info: engine.info,
    dtypes: DTYPES,
    defaultDtype: 'float64',
    kernels: createKernels(new Call(engine, allocate(OWN_WORKSPACE_BYTES).address, thresholds)),
    maxIdleBytes: engine.maxIdleBytes,
    allocate,
    free: (memory) => engine.free(memory.address),
    upload: (memory, bytes) => engine.write(memory.address, bytes),
    ...(addressOf && {
      borrow: (view) => ({ address: addressOf(view), view }),
      distance: (a, b) => b.address - a.address,
    }),
    read: (memory, bytes, done) => done(readSync(memory, bytes)),
    readSync,
    sync: () => Promise.resolve(),
    dispose: () => engine.dispose(),
  };
}
