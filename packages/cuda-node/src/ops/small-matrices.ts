import type { MatrixDtype } from '@loglik/core';
import { BYTES_PER_ELEMENT, type MatrixPlan } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import type { Kernel, SmallBatch } from '../generated/arguments.js';
import { batchArguments } from './matrix-arguments.js';
import { paddedRowBytes } from './tiling.js';

type Plan = MatrixPlan<Pointer>;
/** The n beyond which another kernel is faster. */
type Largest = Readonly<Record<MatrixDtype, number>>;

const SIZES: readonly number[] = [2, 4, 8, 16, 20, 32, 48];
/** With shorter rows, an idle lane costs more than the broadcasts that it saves. */
const MIN_PADDED_ROW_BYTES = 56;

/** One op's kernels of kernels/matrices/small.cuh, in which a group of n threads takes a task. */
export class SmallKernels<Arguments> {
  readonly #kernel: Kernel<Arguments>;
  readonly #largest: Largest;
  readonly #sizes: readonly number[];

  constructor(kernel: Kernel<Arguments>, largest: Largest, sizes = SIZES) {
    this.#kernel = kernel;
    this.#largest = largest;
    this.#sizes = sizes;
  }

  /**
   * False if the matrices are too large. Each group gets `workRows` rows of shared memory beside its triangle.
   * `argumentsOf` adds the op's own arguments.
   */
  launch(
    gpu: Gpu,
    plan: Plan,
    { tasks = plan.batch, workRows = 0, mostBlocks = Infinity },
    argumentsOf: (batch: SmallBatch) => Arguments,
  ): boolean {
    const { n, dtype } = plan;
    if (n > Math.min(gpu.tuning.maxSmallMatrix, this.#largest[dtype])) return false;
    const size = this.#sizes.find((each) => each >= n)!;
    const element = BYTES_PER_ELEMENT[dtype];
    // Rows come in pairs and the exchange is an odd number of accesses, so groups fall on different banks.
    const rows = n + (n % 2) + workRows + (workRows % 2);
    const groupBytes = rows * paddedRowBytes(size, dtype) + (element === 4 ? 16 : 16 + 4 * element);
    const width = n * element >= MIN_PADDED_ROW_BYTES ? n + (n % 2) : n;
    const groups = groupsPerBlock(
      width,
      Math.min(Math.floor(gpu.sharedBytes / groupBytes), Math.ceil(tasks / gpu.multiprocessors)),
    );
    if (groups === 0 || tasks / groups > mostBlocks) return false;
    const args = argumentsOf({
      matrices: batchArguments(plan),
      upper: plan.upper,
      groups,
      groupElements: groupBytes / element,
      width,
      widthReciprocal: Math.ceil(65536 / width),
    });
    const threads = 32 * Math.ceil((groups * width) / 32);
    gpu.load(this.#kernel, dtype, size).launch(args, tasks / groups, threads, groups * groupBytes);
    return true;
  }
}

/** The kernels of a fused op, which has fewer sizes. */
export function fusedKernels<Arguments>(kernel: Kernel<Arguments>): SmallKernels<Arguments> {
  return new SmallKernels(
    kernel,
    { float32: 32, float64: 32, complex64: 32, complex128: 32 },
    [4, 8, 16, 32],
  );
}

/** The block that leaves the fewest lanes idle. */
function groupsPerBlock(n: number, most: number): number {
  const usage = (groups: number): number => groups / Math.ceil((groups * n) / 32);
  let groups = Math.min(Math.floor(64 / n), most);
  for (let threads = 96; threads <= 128; threads += 32) {
    const wider = Math.min(Math.floor(threads / n), most);
    if (usage(wider) > usage(groups)) groups = wider;
  }
  return groups;
}
