import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT, succeeds } from './process.js';

const SWIFTSHADER = '/usr/lib/chromium/vk_swiftshader_icd.json';

const PROBE = `const gpu = (await import('webgpu')).create([]);
process.exit((await gpu.requestAdapter()) ? 0 : 1);`;

/** Asks in another process, because Vulkan reads its list of drivers once. */
function hasAdapter(env?: NodeJS.ProcessEnv): boolean {
  const cwd = join(ROOT, 'packages/webgpu');
  return succeeds([process.execPath, '--input-type=module', '--eval', PROBE], { cwd, env });
}

/**
 * Whether WebGPU will work in the processes started from here on.
 * On a machine with no GPU, it points them at SwiftShader, the software driver that comes with Chromium.
 */
export function selectWebGpuDriver(): boolean {
  // Mesa's drivers complain without it.
  process.env.XDG_RUNTIME_DIR ??= tmpdir();
  if (hasAdapter()) return true;
  if (!existsSync(SWIFTSHADER) || !hasAdapter({ VK_ICD_FILENAMES: SWIFTSHADER })) return false;
  console.error("WebGPU found no GPU, so it runs on SwiftShader, Chromium's slow software driver.");
  process.env.VK_ICD_FILENAMES = SWIFTSHADER;
  return true;
}
