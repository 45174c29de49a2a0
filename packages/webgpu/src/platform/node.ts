// Held for good: Node aborts if this object is collected while one of its devices is in use.
let dawn: Promise<GPU> | undefined;

/** What `#platform` gives in Node: the program's own `navigator.gpu` if it has one, else Dawn. */
export async function findGpu(): Promise<GPU | undefined> {
  return globalThis.navigator?.gpu ?? (dawn ??= import('webgpu').then(({ create }) => create([])));
}

/** The package is compiled without Node's types. */
declare const process: { once(event: 'exit', listener: () => void): void };

let devices: Set<WeakRef<GPUDevice>> | undefined;

/** `process.exit()` unloads the driver under its own threads unless their work has ended, which destroying waits for. */
export function finishBeforeExit(device: GPUDevice): void {
  if (!devices) process.once('exit', () => devices?.forEach((each) => each.deref()?.destroy()));
  devices ??= new Set();
  for (const each of devices) if ((each.deref() ?? device) === device) devices.delete(each);
  devices.add(new WeakRef(device));
}

export const remedy =
  'in Node, WebGPU needs the "webgpu" package and a GPU driver: Metal, Direct3D 12, or Vulkan with its loader (libvulkan1)';
