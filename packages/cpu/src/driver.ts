import { LoglikError } from '@loglik/core';
import { DTYPES, unsupportedKernels, type Driver } from '@loglik/core/backend';
import type { Engine, Memory } from './device/engine.js';
import { Launcher, SMALL_WORKSPACE_BYTES } from './device/launcher.js';
import { takingPieces } from './device/pieces.js';
import { EXTENSIONS, createFused, createKernels, partDepth } from './ops/index.js';
import { TUNING, type Tuning } from './tuning.js';

function outOfMemory(bytes: number, cause?: unknown): LoglikError {
  const remedy = 'Dispose tensors that are no longer needed, or use a smaller batch';
  return new LoglikError('OUT_OF_MEMORY', `could not allocate ${bytes} bytes. ${remedy}`, { cause });
}

function newBuffer(length: number): ArrayBuffer {
  try {
    return new ArrayBuffer(length);
  } catch (cause) {
    throw outOfMemory(length, cause);
  }
}

export function createDriver(engine: Engine, tuning: Partial<Tuning> = {}): Driver<Memory> {
  const { addressOf } = engine;
  const allocate = (bytes: number): Memory => {
    const address = engine.allocate(bytes);
    if (address === 0) throw outOfMemory(bytes);
    return { address };
  };
  const readSync = (memory: Memory, bytes: number): ArrayBuffer => {
    const copy = newBuffer(bytes);
    engine.read(memory.address, copy);
    return copy;
  };
  const upload = (memory: Memory, data: ArrayBufferView): void => engine.write(memory.address, data);
  const borrow = (view: ArrayBufferView): Memory => ({ address: addressOf!(view), view });
  const launcher = new Launcher(engine, allocate(SMALL_WORKSPACE_BYTES), { ...TUNING, ...tuning });
  const kernels = createKernels(launcher);
  const { pieceBytes } = launcher.tuning;
  return {
    name: 'cpu',
    info: engine.info,
    dtypes: DTYPES,
    defaultDtype: 'float64',
    kernels: {
      ...unsupportedKernels,
      ...kernels,
      ...(!addressOf && takingPieces(kernels, engine, pieceBytes)),
    },
    fused: createFused(launcher),
    chunkBytes: launcher.tuning.chunkBytes,
    extensions: EXTENSIONS,
    partDepth,
    maxIdleBytes: engine.maxIdleBytes,
    allocate,
    free: (memory) => engine.free(memory.address),
    upload,
    uploadLarge: upload,
    ...(addressOf && {
      borrow,
      borrowLarge: borrow,
      distance: (a, b) => b.address - a.address,
    }),
    leaveOnHost: (data) => (!addressOf && data.byteLength > pieceBytes ? { address: 0, onHost: data } : null),
    read: (memory, bytes, done) => done(readSync(memory, bytes)),
    readSync,
    sync: () => Promise.resolve(),
    dispose: () => engine.dispose(),
  };
}
