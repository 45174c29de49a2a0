import { BYTES_PER_ELEMENT, isComplex, type MatrixPlan, type MatrixView } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import type { Kernel, PackedArguments } from '../generated/arguments.js';
import { batchArguments, viewArguments } from './matrix-arguments.js';
import { paddedRowBytes } from './tiling.js';

const BAND = 16;
/** The n³ up to which one block is as quick as tiles, even for a single matrix. */
const MAX_LONE_WORK = 208 ** 3;

/** Launches a kernel of kernels/matrices/packed.cuh, a block a matrix. False if the matrices are too large. */
export function launchPacked(
  gpu: Gpu,
  kernel: Kernel<PackedArguments>,
  plan: MatrixPlan<Pointer>,
  input: MatrixView<Pointer>,
  out: MatrixView<Pointer>,
  jitter = 0,
): boolean {
  const { dtype, batch, n } = plan;
  const bands = Math.ceil(n / BAND);
  const squares = (bands * (bands + 1)) / 2;
  const sharedBytes = squares * BAND * paddedRowBytes(BAND, dtype) + 4 * BYTES_PER_ELEMENT[dtype];
  if (n > gpu.tuning.maxPackedMatrix || sharedBytes > gpu.sharedBytes) return false;
  // Tiles spread a large matrix over the multiprocessors that a small batch leaves idle.
  if (2 * batch < gpu.multiprocessors && n ** 3 * (isComplex(dtype) ? 4 : 1) > MAX_LONE_WORK) return false;
  const args = {
    batch: batchArguments(plan),
    input: viewArguments(input, dtype),
    out: viewArguments(out, dtype),
    jitter,
  };
  gpu.load(kernel, dtype).launch(args, batch, bands > 8 ? 256 : 32 * Math.ceil(bands / 2), sharedBytes);
  return true;
}
