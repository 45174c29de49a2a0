/** What `#platform` gives wherever the runtime itself supplies WebGPU. */
export async function findGpu(): Promise<GPU | undefined> {
  return globalThis.navigator?.gpu;
}

export const remedy =
  'WebGPU needs a browser that has it switched on, and a page served over HTTPS or from localhost';
