import type { Backend } from '@loglik/core';
import type { BackendName } from './workload.js';

export async function openBackend(name: BackendName, threads?: number): Promise<Backend> {
  if (name === 'cuda') return (await import('@loglik/cuda-node')).createCuda();
  if (name === 'webgpu') return (await import('@loglik/webgpu')).createWebGpu();
  const { createCpu } = await import('@loglik/cpu');
  return createCpu(name === 'wasm' ? { engine: 'wasm', threads: 1 } : { engine: 'native', threads });
}
