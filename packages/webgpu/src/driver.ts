import { LoglikError } from '@loglik/core';
import { DTYPES, unsupportedKernels, type BackendInfo, type Driver } from '@loglik/core/backend';
import { Monitor } from './device/check.js';
import { faultFormat } from './device/fault-format.js';
import { Launcher } from './device/launcher.js';
import { Allocator, type Memory } from './device/memory.js';
import { Reader } from './device/reader.js';
import { createFused, createKernels } from './ops/index.js';
import { partDepth } from './ops/product.js';
import type { Tuning } from './tuning.js';

/** Shaders index with 32 bits, and need room above the last element. */
const MAX_ADDRESSED_BYTES = 2 ** 31;

function describeDevice(device: GPUDevice, tuning: Tuning): BackendInfo {
  const { maxBufferSize, maxStorageBufferBindingSize } = device.limits;
  const limit = Math.min(maxBufferSize, maxStorageBufferBindingSize, MAX_ADDRESSED_BYTES);
  const adapter: Partial<GPUAdapterInfo> = device.adapterInfo ?? {};
  return {
    device:
      [adapter.vendor, adapter.architecture, adapter.device].filter(Boolean).join(' ') || 'WebGPU adapter',
    engine: 'wgsl',
    subgroups: tuning.subgroup > 0,
    packsHalves: tuning.packsHalves,
    maxTensorBytes: limit - (limit % 64),
    maxTensorBytesHint:
      `the device's maxStorageBufferBindingSize is ${maxStorageBufferBindingSize} and its maxBufferSize ${maxBufferSize}: ` +
      `raise both in requestDevice's requiredLimits, as far as the adapter allows and up to 2 GiB, or split the batch`,
  };
}

export function createDriver(device: GPUDevice, tuning: Tuning, ownsDevice: boolean): Driver<Memory> {
  const monitor = new Monitor(device);
  const allocator = new Allocator(device, monitor);
  const launcher = new Launcher(device, monitor, allocator, tuning);
  const reader = new Reader(device, monitor, allocator);
  const fence = allocator.allocate(64);
  const info = describeDevice(device, tuning);

  function read(memory: Memory, bytes: number, done: (result: ArrayBuffer | LoglikError) => void): void {
    launcher.flush();
    reader.read(memory, bytes, done);
  }

  return {
    name: 'webgpu',
    info,
    dtypes: DTYPES.filter((dtype) => dtype !== 'float64' && dtype !== 'complex128'),
    defaultDtype: 'float32',
    kernels: { ...unsupportedKernels, ...createKernels(launcher) },
    fused: createFused(launcher),
    extensions: [
      'logSoftmax.widens',
      'gaussianNllLoss.isLogVariance',
      'product.half',
      'crossEntropy.adjustments',
      'linearCrossEntropy.adjustments',
    ],
    chunkBytes: tuning.chunkBytes,
    partDepth: (product) => partDepth(tuning, product),
    // Enough for a step's two largest results.
    maxIdleBytes: 2 * info.maxTensorBytes,
    faultFormat,
    handOff: {
      property: 'buffer',
      expose: (memory) => allocator.expose(memory),
      wrap: (handle, bytes) => allocator.wrap(handle, bytes),
    },
    flush: () => launcher.flush(),
    allocate: (bytes) => allocator.allocate(bytes),
    free(memory) {
      launcher.flush();
      memory.buffer.destroy();
    },
    isReusable: (memory) => !memory.allocation?.error && !memory.isSuspect,
    upload(memory, bytes) {
      launcher.flush();
      allocator.upload(memory, bytes);
    },
    distance: (a, b) => (a.buffer === b.buffer ? 0 : undefined),
    read,
    async sync() {
      // A read, because `onSubmittedWorkDone` also resolves on a lost device.
      const result = await new Promise<ArrayBuffer | LoglikError>((resolve) => read(fence, 4, resolve));
      if (result instanceof LoglikError) throw result;
      const failure = await monitor.report();
      if (failure) throw failure;
    },
    dispose() {
      launcher.flush();
      launcher.dispose();
      fence.buffer.destroy();
      void reader.close().then(() => ownsDevice && device.destroy());
    },
  };
}
