/** Loads only that backend's package. */
export async function createNamed(name) {
  if (name === 'webgpu') return (await import('@loglik/webgpu')).createWebGpu();
  if (name === 'cuda') return (await import('@loglik/cuda-node')).createCuda();
  return (await import('@loglik/cpu')).createCpu({ engine: name === 'cpu' ? 'native' : 'wasm' });
}
