import { create, globals } from 'webgpu';

Object.assign(globalThis, globals);

const dawn = create([]);

/** The workspace's global set-up has chosen the driver: a real GPU if there is one, else SwiftShader. */
export const gpu = (await dawn.requestAdapter()) ? dawn : undefined;

if (!gpu) {
  const reason = 'WebGPU has no adapter; on Debian, install chromium and libvulkan1';
  if (process.env.LOGLIK_REQUIRE?.split(',').includes('webgpu')) throw new Error(reason);
  console.warn(`SKIPPED the WebGPU backend's tests: ${reason}`);
}

/** A device with the default limits and no optional feature. */
export async function plainDevice(): Promise<GPUDevice> {
  return (await gpu!.requestAdapter())!.requestDevice();
}
