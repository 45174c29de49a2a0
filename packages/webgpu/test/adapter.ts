import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { create, globals } from 'webgpu';

const SWIFTSHADER = '/usr/lib/chromium/vk_swiftshader_icd.json';

async function findGpu(): Promise<GPU | undefined> {
  const gpu = create([]);
  return (await gpu.requestAdapter()) ? gpu : undefined;
}

async function findSoftwareGpu(): Promise<GPU | undefined> {
  if (!existsSync(SWIFTSHADER)) return undefined;
  process.env.VK_ICD_FILENAMES = SWIFTSHADER;
  return findGpu();
}

Object.assign(globalThis, globals);
// Mesa's drivers complain without it.
process.env.XDG_RUNTIME_DIR ??= tmpdir();

/** A real GPU if there is one, else Chromium's software one. */
export const gpu = (await findGpu()) ?? (await findSoftwareGpu());

if (!gpu) {
  const reason = 'WebGPU has no adapter; on Debian, install chromium and libvulkan1';
  if (process.env.LOGLIK_REQUIRE?.split(',').includes('webgpu')) throw new Error(reason);
  console.warn(`SKIPPED the WebGPU backend's tests: ${reason}`);
}

/** A device with the default limits and no optional feature. */
export async function plainDevice(): Promise<GPUDevice> {
  return (await gpu!.requestAdapter())!.requestDevice();
}
