import type { Backend, BackendOptions } from '@loglik/core';
import { createBackend, describe, invalidArgument, readFactoryOptions } from '@loglik/core/backend';
import { type Addon, loadAddon, type NativeDevice, type Pointer } from './device/addon.js';
import { ARCHITECTURES } from './architectures.js';
import { fromDriver, messageOf, unavailable } from './device/errors.js';
import { createArgumentView, Gpu } from './device/gpu.js';
import { STAGING_BYTES } from './device/reads.js';
import { createDriver } from './driver.js';
import type { Tuning } from './tuning.js';

export interface CudaOptions extends BackendOptions {
  /** The device's ordinal. Default 0. Work runs in its primary context. */
  device?: number;
  /** A `CUstream` of that context, which must outlive the backend. Default: the legacy default stream. */
  stream?: bigint;
}

/** What a CUDA tensor adds. */
export interface CudaHandOff {
  /** The tensor's address on the device. Once taken, it lives until `dispose()`. */
  readonly pointer: bigint;
}

export type CudaBackend = Backend<CudaHandOff>;

const OP = 'createCuda';
const LEAST_CUDA_VERSION = 13000;
const INSTALL_DRIVER =
  'install an NVIDIA driver of version 580 or later, or use @loglik/cpu or @loglik/webgpu';

function formatVersion(version: number): string {
  return `${Math.floor(version / 1000)}.${(version % 1000) / 10}`;
}

function probeDriver(addon: Addon, ordinal: number): number {
  let found: ReturnType<Addon['probe']>;
  try {
    found = addon.probe();
  } catch (error) {
    throw unavailable(`no usable NVIDIA driver and GPU: ${messageOf(error)}; ${INSTALL_DRIVER}`, error);
  }
  if (found.version < LEAST_CUDA_VERSION) {
    throw unavailable(`the driver runs CUDA ${formatVersion(found.version)}, not 13; ${INSTALL_DRIVER}`);
  }
  if (ordinal >= found.devices) {
    throw unavailable(
      `device is ${ordinal}, but the driver shows ${found.devices}; check CUDA_VISIBLE_DEVICES`,
    );
  }
  return found.version;
}

/** Tests `load` a stand-in for the addon. */
export async function openCuda(
  options: CudaOptions | undefined,
  tuning: Tuning,
  load = loadAddon,
): Promise<CudaBackend> {
  const { device = 0, stream = 0n, defaultDtype } = readFactoryOptions(OP, options, ['device', 'stream']);
  if (!Number.isSafeInteger(device) || device < 0) {
    throw invalidArgument(OP, `device must be an ordinal, 0 or more, got ${describe(device)}`);
  }
  if (typeof stream !== 'bigint' || stream !== BigInt.asUintN(64, stream)) {
    throw invalidArgument(OP, `stream must be a CUstream as a bigint, got ${describe(stream)}`);
  }
  const { addon, readImage } = load();
  const version = probeDriver(addon, device);
  const view = createArgumentView();
  let native: NativeDevice | undefined;
  try {
    native = new addon.Device(device, stream, STAGING_BYTES, view.buffer);
    const facts = native.describe();
    if (facts.capability < ARCHITECTURES.at(-1)!) {
      throw unavailable(
        `${facts.name} is sm_${facts.capability}, below sm_75; use @loglik/webgpu or @loglik/cpu`,
      );
    }
    const gpu = new Gpu(native, facts, view, readImage, tuning);
    const info = {
      device: facts.name,
      engine: `sm_${gpu.architecture}`,
      maxTensorBytes: facts.totalBytes,
      maxTensorBytesHint: 'that is all of the memory on the device, so split the batch',
      cudaVersion: formatVersion(version),
    };
    return createBackend<Pointer, CudaHandOff>(createDriver(gpu, device, info), { defaultDtype });
  } catch (error) {
    native?.close();
    const failure = fromDriver(error);
    if (failure.code === 'BACKEND_UNAVAILABLE') throw failure;
    throw unavailable(`device ${device} cannot be opened: ${failure.message}; see nvidia-smi`, error);
  }
}
