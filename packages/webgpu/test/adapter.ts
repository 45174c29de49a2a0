import { create, globals } from 'webgpu';

Object.assign(globalThis, globals);

/** Node aborts if one of these is collected while it is in use. */
const instances = [create([])];

/** The workspace's global set-up has chosen the driver: a real GPU if there is one, else SwiftShader. */
const adapter = await instances[0]!.requestAdapter();

export const isSoftware = adapter?.info.isFallbackAdapter ?? false;

// SwiftShader compiles one store for each word of workgroup memory that it is asked to clear. Dawn's own loop does
// the same work, and compiles several times faster.
if (isSoftware)
  instances.push(create(['disable-dawn-features=use_vulkan_zero_initialize_workgroup_memory_extension']));

export const gpu = adapter ? instances.at(-1) : undefined;

if (gpu) {
  Object.defineProperty(globalThis, 'navigator', { value: { gpu }, configurable: true, writable: true });
} else {
  const reason = 'WebGPU has no adapter; on Debian, install chromium and libvulkan1';
  if (process.env.LOGLIK_REQUIRE?.split(',').includes('webgpu')) throw new Error(reason);
  console.warn(`SKIPPED the WebGPU backend's tests: ${reason}`);
}

/** A device with the default limits and no optional feature. */
export async function plainDevice(): Promise<GPUDevice> {
  return (await gpu!.requestAdapter())!.requestDevice();
}
