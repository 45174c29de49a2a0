import type { Backend, BackendOptions } from '@loglik/core';
import { createBackend, describe, invalidArgument } from '@loglik/core/backend';
import { finishBeforeExit } from '#platform';
import { confirmTuning } from './device/probe.js';
import { requestDevice, type DeviceRequest } from './device/request.js';
import type { Memory } from './device/memory.js';
import { createDriver } from './driver.js';
import { tuningFor, type Tuning } from './tuning.js';

interface HandOff {
  readonly buffer: GPUBuffer;
}

export async function openBackend(
  { device: borrowed, defaultDtype }: BackendOptions & { device?: GPUDevice },
  request: DeviceRequest = { highestLimits: true, subgroups: true },
  overrides: Partial<Tuning> = {},
): Promise<Backend<HandOff>> {
  if (borrowed !== undefined && typeof borrowed?.createComputePipeline !== 'function') {
    throw invalidArgument('createWebGpu', `device must be a GPUDevice, got ${describe(borrowed)}`);
  }
  const device = borrowed ?? (await requestDevice(request));
  finishBeforeExit(device);
  try {
    const tuning = await confirmTuning(device, { ...tuningFor(device), ...overrides });
    const driver = createDriver(device, tuning, device !== borrowed);
    return createBackend<Memory, HandOff>(driver, { defaultDtype });
  } catch (error) {
    if (device !== borrowed) device.destroy();
    throw error;
  }
}
