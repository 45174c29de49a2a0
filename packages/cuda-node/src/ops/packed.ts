import { BYTES_PER_ELEMENT, isComplex, type MatrixPlan } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import type { Gpu } from '../gpu.js';
import { paddedRowBytes, type View, writeBatch, writeView } from './matrix.js';

const BAND = 16;
/** The n³ up to which one block is as quick as tiles, even for a single matrix. */
const MAX_LONE_WORK = 208 ** 3;

/** Launches a kernel of kernels/matrix/packed.cuh, a block a matrix. False if the matrices are too large. */
export function launchPacked(
  gpu: Gpu,
  file: string,
  name: string,
  plan: MatrixPlan<Pointer>,
  { input, out, jitter = 0 }: { input: View; out: View; jitter?: number },
): boolean {
  const { dtype, batch, n } = plan;
  const bands = Math.ceil(n / BAND);
  const squares = (bands * (bands + 1)) / 2;
  const sharedBytes = squares * BAND * paddedRowBytes(BAND, dtype) + 4 * BYTES_PER_ELEMENT[dtype];
  if (n > gpu.tuning.maxPackedMatrix || sharedBytes > gpu.sharedBytes) return false;
  // Tiles spread a large matrix over the multiprocessors that a small batch leaves idle.
  if (2 * batch < gpu.multiprocessors && n ** 3 * (isComplex(dtype) ? 4 : 1) > MAX_LONE_WORK) return false;
  const parameters = writeBatch(gpu.prepare(file, name, dtype), plan);
  writeView(writeView(parameters, input), out).real(jitter);
  gpu.launch(batch, bands > 8 ? 256 : 32 * Math.ceil(bands / 2), sharedBytes);
  return true;
}
