import { BYTES_PER_ELEMENT, oppositeTriangle, type Product, type ProductPlan } from '@loglik/core/backend';
import type { Pointer } from '../../device/addon.js';
import type { Gpu } from '../../device/gpu.js';
import { type DotAxis, kernels } from '../../generated/arguments.js';
import { ceilPowerOfTwo, clamp } from '../arithmetic.js';
import {
  hasPackedStrides,
  isFull,
  leftOf,
  operandDtype,
  outOf,
  rightOf,
  sizesOf,
  swapped,
} from './arguments.js';

/** As kDotThreads of kernels/matrices/product-dots.cu. */
const THREADS = 256;
/** So many threads keep a multiprocessor's loads in flight. */
const BUSY_THREADS = 1024;

interface Walk {
  readonly axis: DotAxis;
  /** The elements that a thread loads at once. */
  readonly pack: number;
  /** The threads that there are with one slice. */
  readonly dots: number;
  readonly maxSlices: number;
}

function walkOf(product: Product<Pointer>): Walk {
  const { batch, rows, columns, depth } = product;
  const [left, right] = [leftOf(product), rightOf(product)];
  const bytes = BYTES_PER_ELEMENT[operandDtype(product)];
  const whole = isFull(product) ? 16 / bytes : 1;
  if (left.columnStride === 1) {
    const arePacked =
      hasPackedStrides(left, bytes, batch, rows) && hasPackedStrides(right, bytes, batch, columns);
    const pack = arePacked && right.columnStride === 1 && depth % whole === 0 ? whole : 1;
    return { axis: 'depth', pack, dots: batch * rows * columns, maxSlices: THREADS };
  }
  const pack = hasPackedStrides(left, bytes, batch) && rows % whole === 0 ? whole : 1;
  const dots = (rows / pack) * columns;
  // The threads that are not slices read 128 bytes or so side by side.
  return {
    axis: 'rows',
    pack,
    dots: batch * dots,
    maxSlices: THREADS / Math.min(ceilPowerOfTwo(dots), pack > 1 ? 8 : 32),
  };
}

/** The matrix of a matrix and a vector goes on the left. */
function upright<P extends Product<Pointer>>(product: P): P {
  return product.rows < product.columns ? swapped(product) : product;
}

export function dotParts(gpu: Gpu, whole: Product<Pointer>): number {
  const { dots, maxSlices } = walkOf(upright(whole));
  const filling = Math.floor((2 * BUSY_THREADS * gpu.multiprocessors) / (dots * maxSlices));
  const minDepth = gpu.tuning.minSplitDepth * Math.ceil(maxSlices / 8);
  return filling < 4 ? 1 : clamp(Math.floor(whole.depth / minDepth), 1, filling);
}

export function launchDots(gpu: Gpu, given: ProductPlan<Pointer>): void {
  const plan = upright(given);
  const { axis, pack, dots, maxSlices } = walkOf(plan);
  const loads = Math.min(plan.partDepth, plan.depth) / (axis === 'depth' ? pack : 1);
  // Slices cost a sum through shared memory, so each takes many loads unless the device would be idle.
  const ample = axis === 'depth' && pack > 1 ? loads / 8 : Math.min(loads / 32, 32);
  const filling = Math.min(loads / 4, (BUSY_THREADS * gpu.multiprocessors) / (dots * plan.parts));
  const slices = Math.min(ceilPowerOfTwo(Math.max(ample, filling)), maxSlices);
  const [left, right] = [leftOf(plan), rightOf(plan)];
  const sharedBytes = THREADS * (axis === 'rows' ? pack : 1) * BYTES_PER_ELEMENT[plan.dtype];
  gpu.load(kernels.productDots, operandDtype(plan)).launch(
    {
      sizes: sizesOf(plan),
      left,
      right,
      out: outOf(plan),
      leftTriangle: plan.leftTriangle,
      rightTriangle: oppositeTriangle(plan.rightTriangle),
      axis,
      slices,
      isPacked: pack > 1,
      isAligned: left.data % 16 === 0 && (axis === 'rows' || right.data % 16 === 0),
    },
    (dots * plan.parts * slices) / THREADS,
    THREADS,
    sharedBytes,
  );
}
