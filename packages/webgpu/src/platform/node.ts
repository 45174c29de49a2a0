// Held for good: Node aborts if this object is collected while one of its devices is in use.
let dawn: Promise<GPU> | undefined;

/** What `#platform` gives in Node: the program's own `navigator.gpu` if it has one, else Dawn. */
export async function findGpu(): Promise<GPU | undefined> {
  return globalThis.navigator?.gpu ?? (dawn ??= import('webgpu').then(({ create }) => create([])));
}

export const remedy =
  'in Node, WebGPU needs the "webgpu" package and a GPU driver: Metal, Direct3D 12, or Vulkan with its loader (libvulkan1)';
