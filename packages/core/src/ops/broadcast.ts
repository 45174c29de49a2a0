import type { MatrixDtype } from '../dtype.js';
import { LoglikError } from '../errors.js';
import { MAX_AXES } from '../limits.js';
import type { GatherAxis } from '../primitives/gather.js';
import type { Call } from '../runtime/call.js';
import { broadcastStrides, formatShape, type Shape, sizeOf } from '../shape.js';

export function checkAxisCount<M, A>(call: Call<M>, axes: A[]): A[] {
  if (axes.length <= MAX_AXES) return axes;
  const rule = `the operands broadcast along ${axes.length} alternating groups of axes; the limit is ${MAX_AXES}`;
  throw new LoglikError('UNSUPPORTED', rule, { op: call.op });
}

function mergeAxes(axes: readonly GatherAxis[]): GatherAxis[] {
  const merged: GatherAxis[] = [];
  for (const { size, stride } of axes) {
    if (size === 1) continue;
    const outerSize = merged.at(-1)?.stride === size * stride ? merged.pop()!.size : 1;
    merged.push({ size: outerSize * size, stride });
  }
  return merged;
}

function padTo(shape: Shape, rank: number): Shape {
  return shape.length === rank ? shape : [...Array<number>(rank - shape.length).fill(1), ...shape];
}

/**
 * Broadcasts a solve. Batch axes along which one factor is shared are folded into the columns, so that the factor
 * is never copied, is checked once, and has its gradient summed by the matrix product.
 */
export class SolveLayout<M> {
  /** Of the solution. */
  readonly shape: Shape;
  readonly columns: number;
  readonly #call: Call<M>;
  readonly #dtype: MatrixDtype;
  /** The solution's axes in folded order: the factor's batch, the rows, the shared batch, the columns. */
  readonly #order: number[];

  constructor(call: Call<M>, dtype: MatrixDtype, rhs: Shape, factor: Shape) {
    const n = factor.at(-1);
    if (rhs.length < 2 || rhs.at(-2) !== n) {
      const remedy = rhs.length === 1 && rhs[0] === n ? `; give a vector the shape [${n}, 1]` : '';
      call.refuse(
        `rhs must be [..., ${n}, k] for factor ${formatShape(factor)}, got ${formatShape(rhs)}${remedy}`,
      );
    }
    const rank = Math.max(rhs.length, factor.length);
    const factorSizes = padTo(factor, rank);
    const shape = [...padTo(rhs, rank)];
    const own: number[] = [];
    const shared: number[] = [];
    this.columns = shape[rank - 1]!;
    for (let axis = 0; axis < rank - 2; axis++) {
      const size = factorSizes[axis]!;
      (size === 1 ? shared : own).push(axis);
      if (size === 1) this.columns *= shape[axis]!;
      else if (shape[axis] === 1 || shape[axis] === size) shape[axis] = size;
      else
        call.refuse(
          `the batches of rhs ${formatShape(rhs)} and factor ${formatShape(factor)} do not broadcast`,
        );
    }
    this.shape = shape;
    this.#call = call;
    this.#dtype = dtype;
    this.#order = [...own, rank - 2, ...shared, rank - 1];
  }

  /** Whether a tensor of this shape, which broadcasts to the solution's, is laid out as the kernels want it. */
  isFolded(shape: Shape): boolean {
    if (sizeOf(shape) !== sizeOf(this.shape)) return false;
    if (this.columns === shape.at(-1) || sizeOf(shape) === 0) return true;
    return mergeAxes(this.#foldingAxes(shape)).length <= 1;
  }

  /** Gives `input` if it is folded already, and `workspace` once it has been folded into it otherwise. */
  fold(input: M, shape: Shape, workspace: M): M {
    if (this.isFolded(shape)) return input;
    this.#gather(this.#foldingAxes(shape), [], input, workspace);
    return workspace;
  }

  /** Undoes `fold`, and sums over the axes along which `shape` broadcasts. */
  unfold(folded: M, shape: Shape, out: M): void {
    const strides = broadcastStrides(this.#order.map((axis) => this.shape[axis]!));
    const kept: GatherAxis[] = [];
    const summed: GatherAxis[] = [];
    padTo(shape, this.shape.length).forEach((wanted, axis) => {
      const size = this.shape[axis]!;
      (wanted === size ? kept : summed).push({ size, stride: strides[this.#order.indexOf(axis)]! });
    });
    this.#gather(kept, summed, folded, out);
  }

  #foldingAxes(shape: Shape): GatherAxis[] {
    const strides = broadcastStrides(padTo(shape, this.shape.length));
    return this.#order.map((axis) => ({ size: this.shape[axis]!, stride: strides[axis]! }));
  }

  #gather(kept: GatherAxis[], summedOver: GatherAxis[], input: M, out: M): void {
    if (kept.some(({ size }) => size === 0)) return;
    const axes = checkAxisCount(this.#call, mergeAxes(kept));
    const summed = checkAxisCount(this.#call, mergeAxes(summedOver));
    if (axes.length === 0) axes.push({ size: 1, stride: 0 });
    this.#call.run('gather', { dtype: this.#dtype, axes, summed, input, out });
  }
}
