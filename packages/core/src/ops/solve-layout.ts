import type { MatrixDtype } from '../dtype.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Source } from '../runtime/source.js';
import { formatShape, type Shape, sizeOf } from '../shape.js';
import { broadcastBatches } from './batches.js';
import { Folding, splitBatchAxes } from './folding.js';

const sameBatch = (a: Shape, b: Shape): boolean =>
  a.length === b.length && a.every((size, axis) => axis >= a.length - 2 || size === b[axis]);

/** A solve's solution, folded to `[the factor's batch, n, columns]`. */
export function solveLayout<M>(
  call: OpCall<M>,
  dtype: MatrixDtype,
  rhs: Source<M>,
  factor: Source<M>,
): { layout: Folding<M>; columns: number } {
  const n = factor.shape.at(-1)!;
  if (rhs.shape.length < 2 || rhs.shape.at(-2) !== n) {
    const remedy = rhs.shape.length === 1 && rhs.size === n ? `; give a vector the shape [${n}, 1]` : '';
    call.refuse(
      `rhs must be [..., ${n}, k] for factor ${formatShape(factor.shape)}, got ${formatShape(rhs.shape)}${remedy}`,
    );
  }
  const k = rhs.shape.at(-1)!;
  if (sameBatch(rhs.shape, factor.shape))
    return {
      layout: new Folding(
        call,
        dtype,
        rhs.shape,
        rhs.shape.map((_, axis) => axis),
      ),
      columns: k,
    };
  const batch = broadcastBatches(call, [rhs, 2], [factor, 2]);
  const [varying, shared] = splitBatchAxes(batch, factor.shape.slice(0, -2));
  const rank = batch.length;
  return {
    layout: new Folding(call, dtype, [...batch, n, k], [...varying, rank, ...shared, rank + 1]),
    columns: k * sizeOf(shared.map((axis) => batch[axis]!)),
  };
}
