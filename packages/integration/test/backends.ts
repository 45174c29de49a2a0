import { LoglikError, type Backend, type BackendOptions } from '@loglik/core';
import { createCpu } from '@loglik/cpu';
import { createCuda } from '@loglik/cuda-node';
import { createWebGpu } from '@loglik/webgpu';
import { afterAll, describe } from 'vitest';
import { usesHostMemory } from '../../conformance/src/checks/check.js';
// It sets Dawn up so that a software GPU compiles faster.
import '../../webgpu/test/adapter.js';
import { skipLoudly } from './helpers.js';

const FACTORIES = {
  cpu: (options?: BackendOptions) => createCpu({ engine: 'native', ...options }),
  wasm: (options?: BackendOptions) => createCpu({ engine: 'wasm', ...options }),
  webgpu: createWebGpu,
  cuda: createCuda,
};
export type BackendName = keyof typeof FACTORIES;

export interface Subject {
  name: BackendName;
  /** Shared by the suite's tests. */
  k: Backend;
  create(options?: BackendOptions): Promise<Backend>;
  /** It takes about a second to compile the shaders of a new call. */
  isSoftwareGpu: boolean;
}

/** Declares a suite once for each backend. */
export function eachBackend(declare: (subject: Subject) => void): void {
  describe.each(Object.keys(FACTORIES) as BackendName[])('%s', async (name) => {
    const create = FACTORIES[name];
    const k = await create().catch((error: unknown) => {
      if (!(error instanceof LoglikError && error.code === 'BACKEND_UNAVAILABLE')) throw error;
      skipLoudly(name, error.message.split('\n')[0]!);
    });
    if (!k) return;
    afterAll(() => k.dispose());
    declare({ name, k, create, isSoftwareGpu: name === 'webgpu' && usesHostMemory(k) });
  });
}
