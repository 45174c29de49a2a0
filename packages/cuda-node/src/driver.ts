import { type Dtype, LoglikError } from '@loglik/core';
import {
  type BackendInfo,
  BYTES_PER_ELEMENT,
  describe,
  type Driver,
  DTYPES,
  invalidArgument,
  unsupportedKernels,
} from '@loglik/core/backend';
import type { NativeDevice, Pointer } from './device/addon.js';
import { fromDriver } from './device/errors.js';
import { faultFormat } from './device/faults.js';
import type { Gpu } from './device/gpu.js';
import { Reads } from './device/reads.js';
import { fusedTable, kernelTable } from './ops/index.js';
import { partDepth } from './ops/product.js';
import { upload } from './ops/upload.js';

function guarded<A extends unknown[], R>(action: (...args: A) => R): (...args: A) => R {
  return (...args) => {
    try {
      return action(...args);
    } catch (error) {
      throw fromDriver(error);
    }
  };
}

function checkPointer(
  native: NativeDevice,
  ordinal: number,
  handle: unknown,
  bytes: number,
  dtype: Dtype,
): Pointer {
  const refuse = (rule: string): LoglikError =>
    invalidArgument('wrap', `pointer ${describe(handle)} ${rule}`);
  if (typeof handle !== 'bigint' || handle < 0n || handle > Number.MAX_SAFE_INTEGER) {
    throw refuse('must be a device address, as a bigint');
  }
  const pointer = Number(handle);
  // Kernels tell a tensor from an absent one by its address, so an empty one gets an address that is never used.
  if (bytes === 0) return pointer || 16;
  const alignment = BYTES_PER_ELEMENT[dtype];
  if (pointer % alignment) throw refuse(`must be a multiple of ${alignment} for ${dtype}`);
  const found = native.locate(pointer);
  if (!found) throw refuse('is not in any allocation that the CUDA driver knows');
  if (found.ordinal !== ordinal)
    throw refuse(`is on device ${found.ordinal}, and this backend on ${ordinal}`);
  if (found.bytesLeft < bytes)
    throw refuse(`has ${found.bytesLeft} bytes after it, and the shape needs ${bytes}`);
  return pointer;
}

export function createDriver(gpu: Gpu, ordinal: number, info: BackendInfo): Driver<Pointer> {
  const { native } = gpu;
  const reads = new Reads(native);
  const read = guarded(reads.start.bind(reads));
  return {
    name: 'cuda',
    info,
    dtypes: DTYPES,
    defaultDtype: 'float64',
    kernels: { ...unsupportedKernels, ...kernelTable(gpu) },
    extensions: [
      'product.half',
      'logSoftmax.widens',
      'gaussianNllLoss.isLogVariance',
      'crossEntropy.adjustments',
      'linearCrossEntropy.adjustments',
    ],
    fused: fusedTable(gpu),
    partDepth: (product) => partDepth(gpu, product),
    chunkBytes: gpu.tuning.chunkBytes,
    maxIdleBytes: info.maxTensorBytes / 4,
    faultFormat,
    handOff: {
      property: 'pointer',
      expose: BigInt,
      wrap: (handle, bytes, dtype) => checkPointer(native, ordinal, handle, bytes, dtype),
    },
    allocate: guarded((bytes) => native.allocate(bytes)),
    free: (pointer) => native.free(pointer),
    upload: guarded(upload.bind(null, gpu)),
    uploadLarge: guarded(native.upload.bind(native)),
    distance: (a, b) => b - a,
    read,
    readSync: guarded(reads.now.bind(reads)),
    poll: () => reads.poll(true),
    sync: () =>
      new Promise((resolve, reject) =>
        read(0, 0, (result) => (result instanceof LoglikError ? reject(result) : resolve())),
      ),
    dispose(): void {
      native.free(gpu.sums);
      // Modules and staging memory must outlast the work in flight.
      reads.whenDrained(() => native.close());
    },
  };
}
