import type { MatrixDtype } from '../dtype.js';
import type { StridedAxis } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import { type Shape, sizeOf } from '../shape.js';
import { broadcastStrides, padTo } from '../views/axes.js';
import { sumOverAxes } from './primitives.js';

/** The axes of `batch` along which a batch of matrices varies, and those along which one matrix is shared. */
export function splitBatchAxes(batch: Shape, matrices: Shape): [varying: number[], shared: number[]] {
  const sizes = padTo(matrices, batch.length);
  const axes = [...batch.keys()];
  return [axes.filter((axis) => sizes[axis] !== 1), axes.filter((axis) => sizes[axis] === 1)];
}

function keepsOrder(shape: Shape, order: readonly number[]): boolean {
  let last = -1;
  for (const axis of order) {
    if (shape[axis] === 1) continue;
    if (axis < last) return false;
    last = axis;
  }
  return true;
}

/**
 * A tensor with its axes in the order that a kernel wants. Batch axes along which a matrix is shared are folded into
 * the columns, so that the matrix is never copied, is checked once, and has its gradient summed by a product.
 */
export class Folding<M> {
  readonly shape: Shape;
  readonly #call: OpCall<M>;
  readonly #dtype: MatrixDtype;
  readonly #order: readonly number[];
  readonly #keepsOrder: boolean;

  constructor(call: OpCall<M>, dtype: MatrixDtype, shape: Shape, order: readonly number[]) {
    this.shape = shape;
    this.#call = call;
    this.#dtype = dtype;
    this.#order = order;
    this.#keepsOrder = sizeOf(shape) === 0 || keepsOrder(shape, order);
  }

  /** The sizes of the folded axes. */
  get sizes(): Shape {
    return this.#order.map((axis) => this.shape[axis]!);
  }

  /** The strides of a tensor that broadcasts to `this.shape`, along the folded axes. */
  stridesOf(shape: Shape): Shape {
    const strides = broadcastStrides(padTo(shape, this.shape.length));
    return this.#order.map((axis) => strides[axis]!);
  }

  /** Whether such a tensor is laid out as the kernels want it. */
  isFolded(shape: Shape): boolean {
    return this.#keepsOrder && sizeOf(shape) === sizeOf(this.shape);
  }

  /** Gives `input` if it is folded already, and `workspace` once it has been folded into it otherwise. */
  fold(input: M, shape: Shape, workspace: M): M {
    if (this.isFolded(shape)) return input;
    const strides = this.stridesOf(shape);
    const axes = this.sizes.map((size, axis) => ({ size, stride: strides[axis]! }));
    sumOverAxes(this.#call, this.#dtype, axes, [], input, workspace);
    return workspace;
  }

  /** Undoes `fold`, and sums over the axes along which `shape` broadcasts. */
  unfold(folded: M, shape: Shape, out: M): void {
    const strides = broadcastStrides(this.sizes);
    const outAxes: StridedAxis[] = [];
    const summed: StridedAxis[] = [];
    padTo(shape, this.shape.length).forEach((wanted, axis) => {
      const size = this.shape[axis]!;
      (wanted === size ? outAxes : summed).push({ size, stride: strides[this.#order.indexOf(axis)]! });
    });
    sumOverAxes(this.#call, this.#dtype, outAxes, summed, folded, out);
  }
}
