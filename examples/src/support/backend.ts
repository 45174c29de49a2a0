import { parseArgs } from 'node:util';
import type { Backend } from '@loglik/core';

// The imports are dynamic, so only the chosen backend has to be installed.
const FACTORIES = new Map<string, () => Promise<Backend>>([
  ['cpu', async () => (await import('@loglik/cpu')).createCpu()],
  ['wasm', async () => (await import('@loglik/cpu')).createCpu({ engine: 'wasm' })],
  ['webgpu', async () => (await import('@loglik/webgpu')).createWebGpu()],
  ['cuda', async () => (await import('@loglik/cuda-node')).createCuda()],
]);

/** Opens the backend that `--backend` names, or says why not and exits. */
export async function backendFromArguments(): Promise<Backend> {
  try {
    const { backend = 'cpu' } = parseArgs({ options: { backend: { type: 'string' } } }).values;
    const create = FACTORIES.get(backend);
    if (!create)
      throw new Error(`--backend must be one of ${[...FACTORIES.keys()].join(', ')}; got "${backend}"`);
    const k = await create();
    console.log(`Backend: ${k.name} (${k.info.engine}) on ${k.info.device}`);
    return k;
  } catch (error) {
    const { code, message } = error as Error & { code?: string };
    console.error(code ? `${code}: ${message}` : message);
    process.exit(1);
  }
}

/** WebGPU has no `float64`, and never narrows typed data unless it is told to. */
export const widestFloat = (k: Backend): 'float32' | 'float64' =>
  k.supports('nllLoss', 'float64') ? 'float64' : 'float32';
