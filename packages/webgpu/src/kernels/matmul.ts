import { isComplex, type MatmulOperand, type MatmulPlan, type Triangle } from '@loglik/core/backend';
import { ceilDiv, clamp, roundUp } from '../arithmetic.js';
import { THREADS } from '../shader/launch.js';
import type { Memory } from '../device/memory.js';
import type { Gpu } from './context.js';
import { sumSlices } from './gather.js';
import shader from './matmul.wgsl';
import { scalarBytes } from './matrix.js';
import { adjoint, denseView, transposed, type View } from './view.js';

interface Product extends Pick<MatmulPlan<Memory>, 'dtype' | 'batch' | 'rows' | 'columns' | 'depth'> {
  left: View;
  right: View;
  out: View;
  /** These three name triangles of the views. Outside `needed`, `out` is left as it is, unless it is mirrored. */
  leftTriangle?: Triangle;
  rightTriangle?: Triangle;
  needed?: Triangle;
  /** `mirror` makes the result exactly Hermitian. */
  effect: 'replace' | 'add' | 'subtract' | 'mirror';
  /** Cuts the depth into parts, whose products go to `[slices, batch]` matrices. */
  slices?: number;
}

/** An entry is kept when (row - column) times this is not negative. */
const SIDE = { lower: 1, upper: -1, full: 0 } as const;
const OPPOSITE = { lower: 'upper', upper: 'lower', full: 'full' } as const;

/** The products that a large GPU makes while one step waits for its loads. */
const STEP_COST = 2 ** 24;

/** A team of `side`² invocations, each with `blocks`² blocks of 4 × 4, makes one square tile. */
function chooseTile(
  { tuning }: Gpu,
  { dtype, batch, rows, columns, slices = 1 }: Product,
): { side: number; blocks: number } {
  const area = (tile: number): number => roundUp(rows, tile) * roundUp(columns, tile);
  // Small tiles pad less, but load more for each product and take more steps, which a small job has to wait out.
  const cost = (side: number): number =>
    slices * batch * area(4 * side) * (1 + 16 / side) + STEP_COST / Math.max(side, 4);
  const side = [16, 8, 4, 2, 1].reduce((best, next) => (cost(next) < cost(best) ? next : best));
  const isWide =
    side === 16 &&
    !isComplex(dtype) &&
    (batch * area(128)) / 128 ** 2 >= tuning.wideTiles &&
    area(128) <= 1.2 * area(64);
  return { side, blocks: isWide ? 2 : 1 };
}

export function multiply(gpu: Gpu, product: Product): void {
  const { batch, rows, columns, depth, left, right, out, effect, slices = 1 } = product;
  const { leftTriangle = 'full', rightTriangle = 'full', needed = 'full' } = product;
  if (rows === 0) return;
  if (out.isTransposed) {
    // Stores coalesce along rows, so this makes the transposed product.
    return multiply(gpu, {
      ...product,
      rows: columns,
      columns: rows,
      left: transposed(right),
      right: transposed(left),
      out: transposed(out),
      leftTriangle: OPPOSITE[rightTriangle],
      rightTriangle: OPPOSITE[leftTriangle],
      needed: OPPOSITE[needed],
    });
  }
  const { side, blocks } = chooseTile(gpu, product);
  const step = Math.max(side / blocks, 4);
  const stagedBytes = 2 * step * 4 * scalarBytes(product);
  // An extra quad, where there is room for it, spreads a column over the banks.
  const pitch = Math.min(side * blocks + 1, Math.floor(gpu.tuning.sharedBytes / stagedBytes));
  const teamBytes = pitch * stagedBytes;
  const fitting = 2 ** Math.floor(Math.log2(gpu.tuning.sharedBytes / teamBytes));
  const teams = side >= 8 ? 1 : Math.min(THREADS / 2 / side ** 2, fitting);
  const [down, across] = [ceilDiv(rows, 4 * side * blocks), ceilDiv(columns, 4 * side * blocks)];
  // Both operands are seen as `[lines, depth]`.
  const turned = transposed(right);
  gpu.run(shader, {
    groups: ceilDiv(slices * batch * down * across, teams),
    constants: {
      COMPLEX: isComplex(product.dtype),
      left_TRANSPOSED: left.isTransposed,
      right_TRANSPOSED: turned.isTransposed,
      out_TRANSPOSED: false,
      PITCH: pitch,
      THREADS: teams * side ** 2,
      SIDE: side,
      BLOCKS: blocks,
      STEP: step,
      LOADS: (step * blocks) / side,
      EFFECT: effect === 'subtract' ? 'add' : effect,
    },
    reads: { left: left.memory, right: right.memory },
    writes: { out: out.memory },
    params: {
      left,
      right: turned,
      out,
      batch,
      rows,
      columns,
      depth,
      down,
      across,
      slices,
      sliceDepth: ceilDiv(depth, slices),
      leftSide: SIDE[leftTriangle],
      rightSide: SIDE[OPPOSITE[rightTriangle]],
      neededSide: SIDE[needed],
      sign: effect === 'subtract' ? -1 : 1,
    },
  });
}

function viewOf({ memory, adjoint: isAdjoint }: MatmulOperand<Memory>, rows: number, columns: number): View {
  return isAdjoint ? adjoint(denseView(memory, columns, rows)) : denseView(memory, rows, columns);
}

function triangleOf(operand: MatmulOperand<Memory>): Triangle {
  return operand.adjoint ? OPPOSITE[operand.triangle] : operand.triangle;
}

export function matmul(gpu: Gpu, plan: MatmulPlan<Memory>): void {
  const { batch, rows, columns, depth, accumulate } = plan;
  const product: Product = {
    ...plan,
    left: viewOf(plan.left, rows, depth),
    right: viewOf(plan.right, depth, columns),
    out: denseView(plan.out, rows, columns),
    leftTriangle: triangleOf(plan.left),
    rightTriangle: triangleOf(plan.right),
    effect: accumulate ? 'add' : 'replace',
  };
  // A long product with a small result is cut along its depth: that fills the GPU, and keeps each running sum short.
  const size = batch * rows * columns;
  const room = Math.min((depth * (rows + columns)) / (4 * rows * columns), 2 ** 24 / size);
  const slices = Math.floor(clamp(depth / gpu.tuning.splitDepth, 1, room));
  if (slices < 2) return multiply(gpu, product);

  const sums = gpu.scratch(slices * size * scalarBytes(plan));
  multiply(gpu, { ...product, out: denseView(sums, rows, columns), effect: 'replace', slices });
  sumSlices(gpu, sums, slices, (size * scalarBytes(plan)) / 4, plan.out, accumulate);
}
