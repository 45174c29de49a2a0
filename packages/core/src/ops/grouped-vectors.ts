import { BYTES_PER_ELEMENT } from '../dtype.js';
import type { BatchedRows, ReductionPlan } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import { type Shape, sizeOf } from '../shape.js';
import { pairedAxes } from '../views/axes.js';
import { denseView, placed } from '../views/matrix-view.js';
import { Folding, splitBatchAxes } from './folding.js';
import { checkAxisCount } from './primitives.js';

/** The vectors of a multivariate loss whose operands broadcast, grouped by their covariance as its kernels want them. */
export class GroupedVectors<M> {
  /** How many vectors each covariance has. */
  readonly columns: number;
  /** `[groups, columns]`. */
  readonly losses: Folding<M>;
  /** `[groups, columns, n]`. */
  readonly gradients: Folding<M>;
  readonly #residuals: Folding<M>;
  readonly #varyingAxes: number;
  readonly #call: OpCall<M>;
  readonly #dtype: 'float32' | 'float64';

  constructor(call: OpCall<M>, dtype: 'float32' | 'float64', batch: Shape, covariances: Shape, n: number) {
    // Before any kernel runs: a driver without it expects one group or one column.
    call.need('scaledSum');
    const [varying, shared] = splitBatchAxes(batch, covariances);
    this.columns = sizeOf(shared.map((axis) => batch[axis]!));
    this.losses = new Folding(call, dtype, batch, [...varying, ...shared]);
    this.gradients = new Folding(call, dtype, [...batch, n], [...varying, ...shared, batch.length]);
    this.#residuals = new Folding(call, dtype, [...batch, n], [...varying, batch.length, ...shared]);
    this.#varyingAxes = varying.length;
    this.#call = call;
    this.#dtype = dtype;
  }

  /** Fills `out`, of `[groups, n, columns]`. */
  subtract(left: M, leftShape: Shape, right: M, rightShape: Shape, out: M): void {
    const residuals = this.#residuals;
    const axes = checkAxisCount(
      this.#call,
      pairedAxes(residuals.sizes, residuals.stridesOf(leftShape), residuals.stridesOf(rightShape)),
    );
    this.#call.run('scaledSum', { dtype: this.#dtype, axes, leftScale: 1, rightScale: -1, left, right, out });
  }

  /** The differences up to their sign, if one operand has each group's points in a row and the other its mean. */
  asPoints(left: M, leftShape: Shape, right: M, rightShape: Shape): BatchedRows<M> | null {
    const { sizes } = this.gradients;
    const [leftStrides, rightStrides] = [
      this.gradients.stridesOf(leftShape),
      this.gradients.stridesOf(rightShape),
    ];
    const merged = (from: number, to: number) =>
      pairedAxes(sizes.slice(from, to), leftStrides.slice(from, to), rightStrides.slice(from, to));
    const [groups, columns] = [merged(0, this.#varyingAxes), merged(this.#varyingAxes, -1)];
    const [set, row, n] = [groups[0]!, columns[0]!, sizes.at(-1)!];
    const isLeft = row.leftStride === n && row.rightStride === 0;
    const isRight = row.rightStride === n && row.leftStride === 0;
    if (groups.length > 1 || columns.length > 1 || !(isLeft || isRight)) return null;
    return {
      dtype: this.#dtype,
      batch: set.size,
      rows: row.size,
      n,
      x: placed(denseView(isLeft ? left : right, row.size, n), 0, isLeft ? set.leftStride : set.rightStride),
      mean: {
        memory: isLeft ? right : left,
        offset: 0,
        batchStride: isLeft ? set.rightStride : set.leftStride,
      },
    };
  }

  /** A `gradOutput` with an entry for each vector, in the kernels' order. */
  foldScales(scales: ReductionPlan<M>['gradOutput']): ReductionPlan<M>['gradOutput'] {
    const { losses } = this;
    if (typeof scales === 'number' || losses.isFolded(losses.shape)) return scales;
    const to = { memory: this.workspace(losses), dtype: this.#dtype };
    this.#call.run('convert', { size: sizeOf(losses.shape), from: scales, to });
    return { memory: losses.fold(to.memory, losses.shape, this.workspace(losses)), dtype: this.#dtype };
  }

  workspace({ shape }: Folding<M>): M {
    return this.#call.scratch(sizeOf(shape) * BYTES_PER_ELEMENT[this.#dtype]);
  }
}
