import type { Dtype } from '@loglik/core';
import {
  isComplex,
  oppositeTriangle,
  transposed,
  type Product,
  type ProductPlan,
  type Triangle,
  type Typed,
} from '@loglik/core/backend';
import { ceilDiv, clamp, roundUp } from '../arithmetic.js';
import { THREADS } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders, type ProductArguments } from '../generated/shaders.js';
import type { Tuning } from '../tuning.js';
import type { Gpu } from './context.js';
import { isTransposed, pitchOf, scalarBytes, type View } from './matrix.js';
import { float32 } from './operands.js';
import { isVectorProduct, vectorProduct } from './vector-product.js';

type Optional = 'leftTriangle' | 'rightTriangle' | 'needed' | 'parts' | 'partDepth';

/** A `ProductPlan` whose `out` may be transposed. Outside `needed`, `out` is left as it is, unless it is mirrored. */
type Factors = Omit<ProductPlan<Memory>, Optional | 'accumulate'> &
  Partial<Pick<ProductPlan<Memory>, Optional>>;

/** `mirror` makes the result exactly Hermitian. */
type Effect = 'replace' | 'add' | 'subtract' | 'mirror';

/** What `linearCrossEntropy` asks for beside a plan. It needs an `out` that is not transposed. */
export interface ProductExtras {
  /** In place of the plan's. */
  leftDtype?: Dtype;
  /** Takes NaN and the infinities in `right` as 0. */
  isRightFiniteOnly?: boolean;
  /** One number a column, which is added. */
  bias?: Typed<Memory> | null;
}

/** The products that a large GPU makes while one step waits for its loads. */
const STEP_COST = 2 ** 24;
const TEAM_SIDES = [16, 8, 4, 2, 1];

/** A team of `side`² invocations, each with `blocks`² blocks of 4 × 4, makes one square tile. */
function chooseTile(
  { tuning }: Gpu,
  { dtype, batch, rows, columns, parts = 1 }: Factors,
): { side: number; blocks: number } {
  const area = (tile: number): number => roundUp(rows, tile) * roundUp(columns, tile);
  // Small tiles pad less, but load more for each product and take more steps, which a small job has to wait out.
  const cost = (side: number): number =>
    parts * batch * area(4 * side) * (1 + 16 / side) + STEP_COST / Math.max(side, 4);
  const side = TEAM_SIDES.reduce((best, next) => (cost(next) < cost(best) ? next : best));
  const isWide =
    side === 16 &&
    !isComplex(dtype) &&
    (batch * area(128)) / 128 ** 2 >= tuning.wideTiles &&
    area(128) <= 1.2 * area(64);
  return { side, blocks: isWide ? 2 : 1 };
}

/** The view is `[lines, depth]`. */
function operandOf(
  view: View,
  triangle: Triangle,
  dtype: Dtype,
  finiteOnly: boolean,
): ProductArguments['left'] {
  const { memory, offset, batchStride, isConjugate } = view;
  return {
    memory,
    dtype,
    finiteOnly,
    offset,
    pitch: pitchOf(view),
    batchStride,
    transposed: isTransposed(view),
    isConjugate,
    hasLower: triangle !== 'upper',
    hasUpper: triangle !== 'lower',
  };
}

/** The same product, for the transpose of `out`. */
function transposedProduct(factors: Factors): Factors {
  const { dtype, half, batch, rows, columns, depth, left, right, out, parts, partDepth } = factors;
  const { leftTriangle = 'full', rightTriangle = 'full', needed = 'full' } = factors;
  return {
    dtype,
    half,
    batch,
    rows: columns,
    columns: rows,
    depth,
    left: transposed(right),
    right: transposed(left),
    out: transposed(out),
    leftTriangle: oppositeTriangle(rightTriangle),
    rightTriangle: oppositeTriangle(leftTriangle),
    needed: oppositeTriangle(needed),
    parts,
    partDepth,
  };
}

export function multiply(gpu: Gpu, factors: Factors, effect: Effect, extras?: ProductExtras): void {
  // Stores coalesce along rows.
  if (isTransposed(factors.out)) return multiply(gpu, transposedProduct(factors), effect);
  const { batch, rows, columns, depth, left, right, out, parts = 1, partDepth = depth } = factors;
  const { leftTriangle = 'full', rightTriangle = 'full', needed = 'full' } = factors;
  const { half } = factors;
  const stored = half?.dtype ?? factors.dtype;
  const { side, blocks } = chooseTile(gpu, factors);
  const step = Math.max(side / blocks, 4);
  // One quad in each staged column of both operands.
  const stagedBytes = 2 * step * 4 * scalarBytes(factors);
  // An extra quad, where there is room for it, spreads a column over the banks.
  const pitch = Math.min(side * blocks + 1, Math.floor(gpu.tuning.sharedBytes / stagedBytes));
  const fitting = 2 ** Math.floor(Math.log2(gpu.tuning.sharedBytes / (pitch * stagedBytes)));
  const teams = side >= 8 ? 1 : Math.min(THREADS / 2 / side ** 2, fitting);
  const [down, across] = [ceilDiv(rows, 4 * side * blocks), ceilDiv(columns, 4 * side * blocks)];
  gpu.run(shaders.product, ceilDiv(parts * batch * down * across, teams), {
    complex: isComplex(factors.dtype),
    threads: teams * side ** 2,
    side,
    blocks,
    step,
    pitch,
    loads: (step * blocks) / side,
    effect: half?.narrows ? 'narrow' : effect === 'subtract' ? 'add' : effect,
    sign: effect === 'subtract' ? -1 : 1,
    left: operandOf(left, leftTriangle, extras?.leftDtype ?? stored, false),
    right: operandOf(
      transposed(right),
      oppositeTriangle(rightTriangle),
      stored,
      extras?.isRightFiniteOnly ?? false,
    ),
    out: {
      memory: out.memory,
      dtype: half?.narrows ? stored : factors.dtype,
      asQuads: false,
      offset: out.offset,
      pitch: out.rowStride,
      batchStride: out.batchStride,
      hasLower: needed !== 'upper',
      hasUpper: needed !== 'lower',
    },
    scale: half?.scale ? float32(half.scale) : null,
    bias: extras?.bias ?? null,
    batch,
    rows,
    columns,
    depth,
    down,
    across,
    parts,
    partDepth,
  });
}

export function product(gpu: Gpu, plan: ProductPlan<Memory>): void {
  if (plan.parts === 1 && isVectorProduct(plan)) vectorProduct(gpu, plan);
  else multiply(gpu, plan, plan.accumulate ? 'add' : 'replace');
}

/** The most elements that the parts of a product may have together. */
const MAX_PART_ELEMENTS = 2 ** 24;

/** A long product with a small result is cut along its depth, while its parts stay small beside its operands. */
export function tiledPartDepth(
  tuning: Tuning,
  { batch, rows, columns, depth }: Product<Memory>,
  maxElements: number,
): number {
  const area = rows * columns;
  const room = Math.min((depth * (rows + columns)) / (4 * area), maxElements / (batch * area));
  return ceilDiv(depth, Math.floor(clamp(depth / tuning.splitDepth, 1, room)));
}

export function partDepth(tuning: Tuning, plan: Product<Memory>): number {
  return isVectorProduct(plan) ? plan.depth : tiledPartDepth(tuning, plan, MAX_PART_ELEMENTS);
}
