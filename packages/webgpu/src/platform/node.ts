// Held for good: Node aborts if this object is collected while one of its devices is in use.
let dawn: Promise<GPU> | undefined;

/** Dawn finds its binary beside its own file, so bundlers must leave it where it is. They do not follow a variable. */
const DAWN = 'webgpu';

async function loadDawn(): Promise<GPU> {
  const { create } = (await import(
    /* webpackIgnore: true */ /* @vite-ignore */ DAWN
  )) as typeof import('webgpu');
  return create([]);
}

/** What `#platform` gives in Node: the program's own `navigator.gpu` if it has one, else Dawn. */
export async function findGpu(): Promise<GPU | undefined> {
  return globalThis.navigator?.gpu ?? (dawn ??= loadDawn());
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
  'in Node, WebGPU needs the "webgpu" package, beside any bundle, and a GPU driver: Metal, Direct3D 12, or Vulkan with its loader (libvulkan1). On Linux that package needs glibc 2.34 and the libstdc++ of GCC 12';
