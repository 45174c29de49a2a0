import { LoglikError } from '@loglik/core';
import { findGpu, remedy } from '#platform';

export interface DeviceRequest {
  highestLimits: boolean;
  /** Where the adapter has them. */
  subgroups: boolean;
}

const USEFUL_LIMITS = [
  'maxBufferSize',
  'maxStorageBufferBindingSize',
  'maxComputeWorkgroupStorageSize',
  'maxComputeInvocationsPerWorkgroup',
  'maxComputeWorkgroupSizeX',
] as const;

export async function requestDevice({ highestLimits, subgroups }: DeviceRequest): Promise<GPUDevice> {
  try {
    const gpu = await findGpu();
    if (!gpu) throw new Error('navigator.gpu is missing');
    const adapter = await gpu.requestAdapter({ powerPreference: 'high-performance' });
    if (!adapter) throw new Error('no adapter was found');
    return await adapter.requestDevice({
      label: 'loglik',
      requiredFeatures: subgroups && adapter.features.has('subgroups') ? ['subgroups'] : [],
      requiredLimits: Object.fromEntries(
        highestLimits ? USEFUL_LIMITS.map((name) => [name, adapter.limits[name]]) : [],
      ),
    });
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause);
    throw new LoglikError('BACKEND_UNAVAILABLE', `${reason}; ${remedy}. @loglik/cpu runs without a GPU`, {
      op: 'createWebGpu',
      cause,
    });
  }
}
