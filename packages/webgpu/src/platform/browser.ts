/** What `#platform` gives wherever the runtime itself supplies WebGPU. */
export async function findGpu(): Promise<GPU | undefined> {
  return globalThis.navigator?.gpu;
}

/** A browser sees to that itself. */
export function finishBeforeExit(_device: GPUDevice): void {}

export const remedy =
  'WebGPU needs a browser that has it switched on, and a page served over HTTPS or from localhost';
