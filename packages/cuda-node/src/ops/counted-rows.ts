// Keeps the rows that linearCrossEntropy skips out of the product that makes the projection's gradient.
import {
  BYTES_PER_ELEMENT,
  type ChunkSteps,
  denseView,
  type LinearCrossEntropyPlan,
  type MatrixView,
  type Product,
  type Scratch,
} from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';
import { ceilPowerOfTwo } from './arithmetic.js';
import { multiplier, takesShift } from './product.js';

/** A grid that may have nothing to do is kept to so many blocks a multiprocessor. */
const IDLE_BLOCKS = 16;

/**
 * The product reads a copy with zeros for those rows, which lies where that chunk's `grad` will, if there is one. Only
 * the device knows whether any row is skipped, so for a large chunk the device decides whether to copy.
 */
export function countedProducts(
  gpu: Gpu,
  { dtype, features, input, grad }: LinearCrossEntropyPlan<Pointer>,
  chunkRows: number,
  areSkipped: Pointer | null,
  scratch: Scratch<Pointer>,
): Pick<ChunkSteps<Pointer>, 'countedRows' | 'multiply'> {
  const bytes = BYTES_PER_ELEMENT[dtype];
  const rowBytes = features * bytes;
  const lanes = Math.min(ceilPowerOfTwo(rowBytes / 64), 256);
  const multiply = multiplier(gpu, scratch);
  let copy: Pointer | undefined;
  let uncopied: MatrixView<Pointer> | undefined;

  function multiplyCounted(product: Product<Pointer>): void {
    const { depth: rows, right } = product;
    const out = grad === null ? (copy ??= scratch(chunkRows * rowBytes)) : grad + (right.memory - input);
    const maySpare =
      out !== right.memory && rows * rowBytes >= gpu.tuning.minSparedCopyBytes && takesShift(gpu, product);
    const shift = maySpare ? scratch(8) : null;
    if (shift !== null) {
      const distance = (out - right.memory) / bytes;
      gpu.load(kernels.linearFindSkipped, 'any').launch({ areSkipped, rows, distance, shift }, 1, 1024);
    }
    const blocks = Math.min((rows * lanes) / 256, maySpare ? IDLE_BLOCKS * gpu.multiprocessors : Infinity);
    const args = { input: right.memory, out, areSkipped, rows, features, lanes, shift };
    gpu.load(kernels.linearCountedRows, dtype).launch(args, blocks, 256);
    multiply(maySpare ? product : { ...product, right: denseView(out, rows, features) }, shift);
  }

  return {
    countedRows: (first, rows) => (uncopied = denseView(input + first * rowBytes, rows, features)),
    multiply: (product) => (product.right === uncopied ? multiplyCounted(product) : multiply(product)),
  };
}
