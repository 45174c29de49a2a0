import type { Backend, BackendOptions } from '@loglik/core';
import { readFactoryOptions } from '@loglik/core/backend';
import { openBackend } from './open-backend.js';

export * from '@loglik/core';

export interface WebGpuOptions extends BackendOptions {
  /** A device to share. It is never destroyed here. Without it, the backend opens one with the adapter's highest limits. */
  device?: GPUDevice;
}

/** Opens the WebGPU backend. Its tensors have a `buffer`, for other code on the same device. */
export async function createWebGpu(
  options?: WebGpuOptions,
): Promise<Backend<{ readonly buffer: GPUBuffer }>> {
  return openBackend(readFactoryOptions<WebGpuOptions>('createWebGpu', options, ['device']));
}
