import { type CudaBackend, type CudaOptions, openCuda } from './create.js';
import { DEFAULT_TUNING } from './tuning.js';

export * from '@loglik/core';
export type { CudaBackend, CudaHandOff, CudaOptions } from './create.js';

/** Opens an NVIDIA GPU. Rejects with `BACKEND_UNAVAILABLE`, and the remedy, if there is none to use. */
export function createCuda(options?: CudaOptions): Promise<CudaBackend> {
  return openCuda(options, DEFAULT_TUNING);
}
