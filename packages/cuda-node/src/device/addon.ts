import { createRequire } from 'node:module';
import { messageOf, unavailable } from './errors.js';

/** An address on the device. Addresses have at most 49 bits, so a number holds one exactly. 0 is null. */
export type Pointer = number;

export interface DeviceFacts {
  readonly name: string;
  readonly totalBytes: number;
  /** 90 for sm_90. */
  readonly capability: number;
  readonly multiprocessors: number;
  /** The most shared memory that a block can have. */
  readonly sharedBytes: number;
}

/** addon/addon.cc. Modules, kernels and events are numbered. All work goes to the one stream. */
export interface NativeDevice {
  describe(): DeviceFacts;
  allocate(bytes: number): Pointer;
  free(pointer: Pointer): void;
  upload(to: Pointer, data: ArrayBufferView): void;
  copy(to: Pointer, from: Pointer, bytes: number): void;
  /** The allocation that holds a pointer, if the driver knows one. */
  locate(pointer: Pointer): { bytesLeft: number; ordinal: number } | undefined;
  loadModule(image: Uint8Array): number;
  loadKernel(module: number, name: string): { id: number; parameterBytes: number };
  launch(
    kernel: number,
    blocks: number,
    threads: number,
    sharedBytes: number,
    cluster: number,
    overlaps: boolean,
  ): void;
  /** Describes matrices of 16-bit elements or of `float32` to bulk copies, in swizzled boxes of 64 lines of 128 bytes. */
  encodeTensorMap(
    to: Uint32Array,
    data: Pointer,
    elementBytes: number,
    length: number,
    lines: number,
    matrices: number,
    lineBytes: number,
    matrixBytes: number,
  ): void;
  /** Queues a copy into the pinned staging memory. */
  stage(offset: number, from: Pointer, bytes: number): void;
  readStaged(offset: number, to: ArrayBuffer): void;
  createEvent(): number;
  record(event: number): void;
  hasPassed(event: number): boolean;
  /** Waits for the event, then fills `to`, which may be empty. */
  fetch(event: number, to: ArrayBuffer, from: Pointer): void;
  fetchAsync(event: number, to: ArrayBuffer, from: Pointer, done: (error: Error | undefined) => void): void;
  close(): void;
}

export interface Addon {
  /** `version` is 13000 for CUDA 13.0. */
  probe(): { version: number; devices: number };
  Device: new (
    ordinal: number,
    stream: bigint,
    stagingBytes: number,
    parameters: ArrayBuffer,
  ) => NativeDevice;
}

/** webpack puts Node's own `require` in its place. */
declare const __non_webpack_require__: NodeJS.Require;
declare const __webpack_require__: unknown;

const PACKAGE = '@loglik/cuda-node-linux-x64';

/** Tools that trace a server's files follow only a literal name. webpack would too, but drops the `else`. */
function requireFile(file: 'addon' | 'reader'): unknown {
  if (typeof __webpack_require__ === 'function') {
    return __non_webpack_require__(file === 'addon' ? PACKAGE : `${PACKAGE}/read-image.cjs`);
  } else {
    const load = createRequire(import.meta.url ?? __filename);
    return file === 'addon'
      ? load('@loglik/cuda-node-linux-x64')
      : load('@loglik/cuda-node-linux-x64/read-image.cjs');
  }
}

/** The addon, and a reader of the compiled kernels that lie beside it. */
export function loadAddon(): { addon: Addon; readImage(name: string): Uint8Array } {
  const platform = `${process.platform}-${process.arch}`;
  if (platform !== 'linux-x64') {
    throw unavailable(
      `CUDA is built for linux-x64, and this is ${platform}; use @loglik/webgpu or @loglik/cpu`,
    );
  }
  let readImage: (name: string) => Uint8Array;
  try {
    readImage = requireFile('reader') as typeof readImage;
  } catch (error) {
    throw unavailable(
      `${PACKAGE} is not installed; install again with optional dependencies, on glibc, and beside any bundle`,
      error,
    );
  }
  try {
    return { addon: requireFile('addon') as Addon, readImage };
  } catch (error) {
    const reason =
      (error as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND'
        ? 'was built without nvcc; install CUDA 13 and build it again, with LOGLIK_REQUIRE=nvcc'
        : `does not load: ${messageOf(error)}; use a newer glibc, or build it here`;
    throw unavailable(`${PACKAGE} ${reason}`, error);
  }
}
