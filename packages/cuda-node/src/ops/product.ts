// Sends a product to one of the kernels in ./product.
import {
  type Product,
  type ProductPlan,
  type ProductSteps,
  type Scratch,
  splitProduct,
} from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { convert } from './convert.js';
import { quickOperands } from './product/alignment.js';
import { isFull, swapped } from './product/arguments.js';
import { isBatchOfSmall, launchBatches } from './product/batches.js';
import { launchBlocks } from './product/blocks.js';
import { dotParts, launchDots } from './product/dots.js';
import { launchTiled, tiledParts } from './product/tiled.js';
import { fastestParts, fastestTile, isBlockTile, isSwapped } from './product/tiles.js';
import { allowsWarpgroups, launchWarpgroups, STAGE_DEPTH } from './product/warpgroups.js';
import { stridedSum } from './strided-sum.js';

/** The other kernels count a part's terms in 32 bits. */
const MAX_TILE_DEPTH = 2 ** 30;

function routeOf(gpu: Gpu, whole: Product<Pointer>): 'batches' | 'dots' | 'tiled' | 'dense' {
  const { dtype, rows, columns } = whole;
  const { maxDirectProduct } = gpu.tuning;
  if (isBatchOfSmall(gpu, whole)) return 'batches';
  if (rows * columns <= maxDirectProduct || (Math.min(rows, columns) === 1 && maxDirectProduct > 0))
    return 'dots';
  const hasDenseKernels = dtype === 'float32' || (dtype === 'float64' && gpu.architecture >= 80);
  return hasDenseKernels && isFull(whole) ? 'dense' : 'tiled';
}

export function partDepth(gpu: Gpu, whole: Product<Pointer>): number {
  if (whole.depth < 2 * gpu.tuning.minSplitDepth) return whole.depth;
  const inParts = (parts: number, step = 16): number => step * Math.ceil(whole.depth / parts / step);
  switch (routeOf(gpu, whole)) {
    case 'batches':
      return whole.depth;
    case 'dots':
      return inParts(dotParts(gpu, whole));
    case 'tiled':
      return inParts(tiledParts(gpu, whole));
    case 'dense': {
      const mayUseWarpgroups = allowsWarpgroups(gpu, whole);
      return inParts(fastestParts(gpu, whole, mayUseWarpgroups), mayUseWarpgroups ? STAGE_DEPTH : 16);
    }
  }
}

function launchDense(
  gpu: Gpu,
  given: ProductPlan<Pointer>,
  scratch: Scratch<Pointer>,
  shift: Pointer | null,
): void {
  const tile = fastestTile(gpu, given, given.parts, allowsWarpgroups(gpu, given));
  const plan = isSwapped(tile, given) ? swapped(given) : given;
  const [left, right] = quickOperands(gpu, plan, scratch);
  if (isBlockTile(tile))
    launchBlocks(gpu, tile, plan, left, right, plan === given ? [null, shift] : [shift, null]);
  else launchWarpgroups(gpu, tile, plan, left, right);
}

/** Whether the right operand of this product, whose left one runs along its rows, can be given a shift. */
export function takesShift(gpu: Gpu, whole: Product<Pointer>): boolean {
  return !whole.half && whole.depth <= MAX_TILE_DEPTH && routeOf(gpu, whole) === 'dense';
}

/** `shift` holds an `int64` on the device: the right operand lies so many elements past its view. */
export function product(
  gpu: Gpu,
  plan: ProductPlan<Pointer>,
  scratch: Scratch<Pointer>,
  shift: Pointer | null = null,
): void {
  switch (plan.partDepth > MAX_TILE_DEPTH ? 'dots' : routeOf(gpu, plan)) {
    case 'batches':
      return launchBatches(gpu, plan);
    case 'dots':
      return launchDots(gpu, plan);
    case 'tiled':
      return launchTiled(gpu, plan);
    case 'dense':
      return launchDense(gpu, plan, scratch, shift);
  }
}

export type Multiply = (whole: Product<Pointer>, shift?: Pointer | null) => void;

/** For an op that makes many products. Each is split as it needs, in the workspace of those before it. */
export function multiplier(gpu: Gpu, scratch: Scratch<Pointer>): Multiply {
  const blocks: { memory: Pointer; bytes: number }[] = [];
  let unused = blocks;
  const reused: Scratch<Pointer> = (bytes) => {
    const index = unused.findIndex((block) => block.bytes >= bytes);
    if (index >= 0) return unused.splice(index, 1)[0]!.memory;
    blocks.push({ memory: scratch(bytes), bytes });
    return blocks.at(-1)!.memory;
  };
  return (whole, shift) => {
    const steps: ProductSteps<Pointer> = {
      product: (plan) => product(gpu, plan, reused, shift),
      stridedSum: (plan) => stridedSum(gpu, plan),
      convert: (plan) => convert(gpu, plan),
      scratch: reused,
    };
    unused = blocks.toSorted((a, b) => a.bytes - b.bytes);
    splitProduct(steps, whole, partDepth(gpu, whole));
  };
}
