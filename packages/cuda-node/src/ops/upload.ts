import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';

/** As in kernels/common/store-words.cu. */
const MAX_WORDS = 64;

export function upload(gpu: Gpu, to: Pointer, bytes: Uint8Array): void {
  const { buffer, byteOffset, length } = bytes;
  if (length > 4 * MAX_WORDS || length % 4 || byteOffset % 4 || to % 4) return gpu.native.upload(to, bytes);
  const words = [...new Uint32Array(buffer, byteOffset, length / 4)];
  gpu.load(kernels.storeWords, 'uint32').launch({ to, words }, 1, MAX_WORDS);
}
