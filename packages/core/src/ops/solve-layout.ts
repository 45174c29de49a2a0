import type { MatrixDtype } from '../dtype.js';
import type { StridedAxis } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import { formatShape, type Shape, sizeOf } from '../shape.js';
import { broadcastStrides, mergeAxes, padTo } from '../views/axes.js';
import { sumOverAxes } from './primitives.js';

/**
 * Broadcasts a solve. Batch axes along which one factor is shared are folded into the columns, so that the factor
 * is never copied, is checked once, and has its gradient summed by the matrix product.
 */
export class SolveLayout<M> {
  /** Of the solution. */
  readonly shape: Shape;
  readonly columns: number;
  readonly #call: OpCall<M>;
  readonly #dtype: MatrixDtype;
  /** The solution's axes in folded order: the factor's batch, the rows, the shared batch, the columns. */
  readonly #order: number[];

  constructor(call: OpCall<M>, dtype: MatrixDtype, rhs: Shape, factor: Shape) {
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
    const factorAxes: number[] = [];
    const sharedAxes: number[] = [];
    this.columns = shape[rank - 1]!;
    for (let axis = 0; axis < rank - 2; axis++) {
      const size = factorSizes[axis]!;
      (size === 1 ? sharedAxes : factorAxes).push(axis);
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
    this.#order = [...factorAxes, rank - 2, ...sharedAxes, rank - 1];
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
    sumOverAxes(this.#call, this.#dtype, this.#foldingAxes(shape), [], input, workspace);
    return workspace;
  }

  /** Undoes `fold`, and sums over the axes along which `shape` broadcasts. */
  unfold(folded: M, shape: Shape, out: M): void {
    const strides = broadcastStrides(this.#order.map((axis) => this.shape[axis]!));
    const outAxes: StridedAxis[] = [];
    const summed: StridedAxis[] = [];
    padTo(shape, this.shape.length).forEach((wanted, axis) => {
      const size = this.shape[axis]!;
      (wanted === size ? outAxes : summed).push({ size, stride: strides[this.#order.indexOf(axis)]! });
    });
    sumOverAxes(this.#call, this.#dtype, outAxes, summed, folded, out);
  }

  #foldingAxes(shape: Shape): StridedAxis[] {
    const strides = broadcastStrides(padTo(shape, this.shape.length));
    return this.#order.map((axis) => ({ size: this.shape[axis]!, stride: strides[axis]! }));
  }
}
