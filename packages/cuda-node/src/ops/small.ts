import type { MatrixDtype } from '@loglik/core';
import { BYTES_PER_ELEMENT, type MatrixPlan } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import type { Gpu } from '../gpu.js';
import type { Parameters } from '../parameters.js';
import { paddedRowBytes, sizedNames, writeBatch } from './matrix.js';

type Plan = MatrixPlan<Pointer>;
/** The n beyond which another kernel is faster. */
type Largest = Readonly<Record<MatrixDtype, number>>;

const SIZES: readonly number[] = [2, 4, 8, 16, 20, 32, 48];
/** With shorter rows, an idle lane costs more than the broadcasts that it saves. */
const MIN_PADDED_ROW_BYTES = 56;

/** One op's kernels of kernels/matrix/small.cuh, in which a group of n threads takes a task. */
export class SmallKernels {
  readonly #file: string;
  readonly #names: readonly string[];
  readonly #largest: Largest;
  readonly #sizes: readonly number[];

  constructor(file: string, family: string, largest: Largest, sizes = SIZES) {
    this.#file = file;
    this.#names = sizedNames(family);
    this.#largest = largest;
    this.#sizes = sizes;
  }

  /**
   * False if the matrices are too large. Each group gets `workRows` rows of shared memory beside its triangle.
   * `writeRest` fills the kernel's struct after its `SmallBatch`.
   */
  launch(
    gpu: Gpu,
    plan: Plan,
    { tasks = plan.batch, workRows = 0, mostBlocks = Infinity },
    writeRest: (parameters: Parameters) => void,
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
    const parameters = writeBatch(gpu.prepare(this.#file, this.#names[size]!, dtype), plan);
    writeRest(
      parameters
        .int(plan.upper)
        .int(groups)
        .int(groupBytes / element)
        .int(width)
        .int(Math.ceil(65536 / width)),
    );
    gpu.launch(tasks / groups, 32 * Math.ceil((groups * width) / 32), groups * groupBytes);
    return true;
  }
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
