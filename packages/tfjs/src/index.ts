import { type Backend, LoglikError } from '@loglik/core';
import { derivatives } from '@loglik/core/backend';
import type { WebGPUBackend } from '@tensorflow/tfjs-backend-webgpu';
import * as tf from '@tensorflow/tfjs-core';
import { hostBridge, webGpuBridge } from './bridge.js';
import { differentiable } from './differentiable.js';
import { fitLosses } from './fit-losses.js';
import type { TfjsFunctions, TfjsOps } from './types.js';

export type { TfjsOps, TfjsOptions } from './types.js';

/**
 * Makes loglik's ops into differentiable functions for the current tfjs backend.
 *
 * @param factory `createWebGpu` if tfjs runs on webgpu, where it is given tfjs's device. Otherwise `createCpu`,
 * or a function that calls it with options.
 */
export async function createTfjsOps(factory: (options: never) => Promise<Backend>): Promise<TfjsOps> {
  const op = 'createTfjsOps';
  if (typeof factory !== 'function') {
    throw new LoglikError(
      'INVALID_ARGUMENT',
      `${op}: pass a backend's factory, such as createCpu, without calling it`,
      { op },
    );
  }
  await tf.ready();
  const gpu = tf.getBackend() === 'webgpu' ? (tf.backend() as WebGPUBackend) : undefined;
  const mismatch = (cause?: unknown): LoglikError =>
    new LoglikError(
      'INVALID_ARGUMENT',
      `${op}: tfjs runs on "${tf.getBackend()}", so pass ${gpu ? 'createWebGpu' : 'createCpu'}`,
      { op, cause },
    );

  const backend = await factory((gpu ? { device: gpu.device } : {}) as never).catch((error: unknown) => {
    // The other factories refuse a GPUDevice.
    throw gpu && error instanceof LoglikError && error.code === 'INVALID_ARGUMENT' ? mismatch(error) : error;
  });
  if ((backend.name === 'webgpu') !== Boolean(gpu)) {
    backend.dispose();
    throw mismatch();
  }

  const bridge = gpu ? webGpuBridge(backend, gpu) : hostBridge;
  const functions = Object.fromEntries(
    [...derivatives].map(([name, derivative]) => [name, differentiable(backend, bridge, name, derivative)]),
  ) as unknown as TfjsFunctions;
  return { ...functions, losses: fitLosses(functions), backend };
}
