import type { Operand, SharedDtype } from '../api/operand.js';
import type { Tensor } from '../api/tensor.js';
import { type FloatDtype, isHalf } from '../dtype.js';
import { flagOption, readOptions } from '../options.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Source } from '../runtime/source.js';
import { formatShape, readShape, type Shape, sizeOf } from '../shape.js';
import { broadcastStrides, padTo, type PairedAxis, pairedAxes } from '../views/axes.js';
import { adjoint, denseView, placed } from '../views/matrix-view.js';
import { broadcastBatches } from './batches.js';
import type { Definitions } from './definition.js';
import { sharedDtype } from './operands.js';
import { checkAxisCount, multiply } from './primitives.js';
import type { Given, OutOption } from './results.js';

export interface MatmulOptions {
  /** Uses the conjugate transpose of `a`, with no copy. */
  transposeA?: boolean;
  /** The same for `b`. */
  transposeB?: boolean;
}

export interface MatmulOps<H> {
  /** The product of `[..., m, k]` and `[..., k, n]`. Batch axes broadcast, and 16-bit terms are summed in `float32`. */
  matmul<const X extends Operand = Operand, const Y extends Operand = Operand>(
    a: X,
    b: Y,
    options?: Given<MatmulOptions & OutOption>,
  ): Tensor<SharedDtype<FloatDtype, X, Y>> & H;
}

const DTYPES = ['float16', 'bfloat16', 'float32', 'float64', 'complex64', 'complex128'] as const;
const OPTIONS = ['transposeA', 'transposeB', 'out'];

function readSizes<M>(
  call: OpCall<M>,
  a: Source<M>,
  b: Source<M>,
  transposeA: boolean,
  transposeB: boolean,
): [rows: number, depth: number, columns: number] {
  const refuse = (rule: string): never =>
    call.refuse(
      `a ${formatShape(a.shape)}${transposeA ? ' transposed' : ''} and b ${formatShape(b.shape)}${transposeB ? ' transposed' : ''} ${rule}`,
    );
  if (a.shape.length < 2 || b.shape.length < 2)
    refuse('must both be matrices; give a vector the shape [n, 1] or [1, n]');
  const [rows, depth] = [a.shape.at(transposeA ? -1 : -2)!, a.shape.at(transposeA ? -2 : -1)!];
  const [rowsOfB, columns] = [b.shape.at(transposeB ? -1 : -2)!, b.shape.at(transposeB ? -2 : -1)!];
  if (depth === rowsOfB) return [rows, depth, columns];
  const flipA = rows === rowsOfB ? `transposeA: ${!transposeA}` : '';
  const flips = [flipA, depth === columns ? `transposeB: ${!transposeB}` : ''].filter(Boolean);
  const remedy = flips.length > 0 ? `; they would with ${flips.join(' or ')}` : '';
  return refuse(`do not fit: a has ${depth} columns, and b has ${rowsOfB} rows${remedy}`);
}

interface BatchAxis extends PairedAxis {
  outStride: number;
}

type Offsets = [left: number, right: number, out: number];

/** A product takes one batch axis, so the others are looped over. Gives the offsets of one step of that loop. */
function offsetsAt(axes: readonly BatchAxis[], index: number): Offsets {
  const offsets: Offsets = [0, 0, 0];
  for (const { size, leftStride, rightStride, outStride } of axes) {
    const i = index % size;
    offsets[0] += i * leftStride;
    offsets[1] += i * rightStride;
    offsets[2] += i * outStride;
    index = (index - i) / size;
  }
  return offsets;
}

function forward<M>(call: OpCall<M>, x: unknown, y: unknown, givenOptions: unknown): unknown {
  const options = readOptions(call.op, givenOptions, OPTIONS);
  const a = call.take('a', x);
  const b = call.take('b', y);
  const stored = sharedDtype(call, DTYPES, a, b);
  const transposeA = flagOption(call.op, 'transposeA', options.transposeA);
  const transposeB = flagOption(call.op, 'transposeB', options.transposeB);
  const [rowsOfA, depth, columns] = readSizes(call, a, b, transposeA, transposeB);
  const batch = broadcastBatches(call, [a, 2], [b, 2]);
  const shape = readShape(call.op, 'the product', [...batch, rowsOfA, columns]);
  const [memoryA, memoryB] = [call.input(a, stored), call.input(b, stored)];
  const { tensor, memory: result } = call.output('out', options.out, shape, stored);
  const size = sizeOf(shape);
  if (size === 0) return tensor;

  const stridesOf = (source: Source<M>): Shape => broadcastStrides(padTo(source.shape, shape.length));
  const paired = checkAxisCount(call, pairedAxes(batch, stridesOf(a), stridesOf(b)));
  // Matrices that all meet the same b are one tall matrix.
  const stacks =
    !transposeA && paired.at(-1)!.rightStride === 0 && paired.at(-1)!.leftStride === rowsOfA * depth;
  const rows = stacks ? rowsOfA * paired.pop()!.size : rowsOfA;
  const sizes = paired.map((axis) => axis.size);
  const axes = paired.map((axis, i) => ({
    size: axis.size,
    leftStride: axis.leftStride,
    rightStride: axis.rightStride,
    outStride: sizeOf(sizes, i + 1) * rows * columns,
  }));
  const [longest = { size: 1, leftStride: 0, rightStride: 0, outStride: rows * columns }] = axes.splice(
    sizes.lastIndexOf(Math.max(...sizes)),
    1,
  );

  const isOneRun =
    longest.outStride === rows * columns && (axes.length === 0 || (longest.size * rows * columns) % 2 === 0);
  const dtype = isHalf(stored) ? 'float32' : stored;
  const half = isHalf(stored) ? { dtype: stored, narrows: isOneRun, scale: null } : null;
  const sums = half && !isOneRun ? call.scratch(4 * size) : result;
  const left = transposeA ? adjoint(denseView(memoryA, depth, rows)) : denseView(memoryA, rows, depth);
  const right = transposeB ? adjoint(denseView(memoryB, columns, depth)) : denseView(memoryB, depth, columns);
  const products = size / (longest.size * rows * columns);
  for (let index = 0; index < products; index++) {
    const [leftOffset, rightOffset, outOffset] = offsetsAt(axes, index);
    multiply(call, {
      dtype,
      half,
      batch: longest.size,
      rows,
      columns,
      depth,
      left: placed(left, leftOffset, longest.leftStride),
      right: placed(right, rightOffset, longest.rightStride),
      out: placed(denseView(sums, rows, columns), outOffset, longest.outStride),
      leftTriangle: 'full',
      rightTriangle: 'full',
      needed: 'full',
      accumulate: false,
    });
  }
  if (sums !== result)
    call.run('convert', { size, from: { memory: sums, dtype }, to: { memory: result, dtype: stored } });
  return tensor;
}

export const matmulOps: Definitions<MatmulOps<unknown>> = {
  matmul: {
    dtypes: DTYPES,
    kernels: ['product', 'stridedSum', 'convert'],
    extensions: ['product.half'],
    method: forward,
  },
};
