import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { LoglikError } from '@loglik/core';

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

export function unavailable(message: string, cause?: unknown): LoglikError {
  return new LoglikError('BACKEND_UNAVAILABLE', message, { op: 'createCuda', cause });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message.split('\n')[0]! : String(error);
}

const CUDA_ERROR_OUT_OF_MEMORY = 2;

/** Any other failure of the driver leaves the context's state unknown. */
export function fromDriver(error: unknown): LoglikError {
  if (error instanceof LoglikError) return error;
  if (error instanceof RangeError || (error as { result?: number }).result === CUDA_ERROR_OUT_OF_MEMORY) {
    const remedy = 'dispose tensors that are no longer needed, or use a smaller batch';
    return new LoglikError('OUT_OF_MEMORY', `${messageOf(error)}; ${remedy}`, { cause: error });
  }
  return new LoglikError('DEVICE_LOST', `the CUDA driver reports: ${messageOf(error)}`, { cause: error });
}

/** The addon, and a reader of the compiled kernels that lie beside it. */
export function loadAddon(): { addon: Addon; readImage(name: string): Uint8Array } {
  const platform = `${process.platform}-${process.arch}`;
  if (platform !== 'linux-x64') {
    throw unavailable(
      `CUDA is built for linux-x64, and this is ${platform}; use @loglik/webgpu or @loglik/cpu`,
    );
  }
  const name = `@loglik/cuda-node-${platform}`;
  const require = createRequire(import.meta.url);
  let folder: string;
  try {
    folder = dirname(require.resolve(`${name}/package.json`));
  } catch (error) {
    throw unavailable(
      `${name} is not installed; install again, with optional dependencies and on glibc`,
      error,
    );
  }
  const path = `${folder}/loglik-cuda.node`;
  if (!existsSync(path))
    throw unavailable(
      `${name} was built without nvcc; install CUDA 13 and build it again, with LOGLIK_REQUIRE=nvcc`,
    );
  try {
    return { addon: require(path) as Addon, readImage: (file) => readFileSync(`${folder}/${file}`) };
  } catch (error) {
    throw unavailable(
      `${name} does not load: ${messageOf(error)}; use a newer glibc, or build it here`,
      error,
    );
  }
}
