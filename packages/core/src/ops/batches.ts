import { BYTES_PER_ELEMENT, type MatrixDtype } from '../dtype.js';
import type { VectorView } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Source } from '../runtime/source.js';
import { formatShape, readShape, type Shape, sizeOf } from '../shape.js';
import { broadcastStrides, padTo } from '../views/axes.js';
import { sumOverAxes } from './primitives.js';

/** An operand, and how many of its last axes are no part of its batch. */
export type Batched<M> = readonly [source: Source<M>, itemRank: number];

export const batchOf = <M>([{ shape }, itemRank]: Batched<M>): Shape => shape.slice(0, -itemRank);

/** The batch to which the operands' batches broadcast, as in NumPy. */
export function broadcastBatches<M>(call: OpCall<M>, ...operands: (Batched<M> | null)[]): Shape {
  const present = operands.filter((operand) => operand !== null);
  const batches = present.map(batchOf);
  const rank = Math.max(...batches.map(({ length }) => length));
  const shape = Array<number>(rank).fill(1);
  for (const batch of batches) {
    padTo(batch, rank).forEach((size, axis) => {
      if (shape[axis] === 1) shape[axis] = size;
      else if (size !== 1 && size !== shape[axis]) {
        const named = present.map(([source]) => `${source.name} ${formatShape(source.shape)}`);
        call.refuse(`the batches of ${named.join(' and ')} do not broadcast`);
      }
    });
  }
  return readShape(call.op, 'the broadcast batch', shape);
}

/** An operand's items, one for each of `batch`. They are copied only if it broadcasts along some axes and not others. */
export function itemsOver<M>(
  call: OpCall<M>,
  dtype: MatrixDtype,
  operand: Batched<M>,
  memory: M,
  batch: Shape,
): VectorView<M> {
  const [{ shape }, itemRank] = operand;
  const itemSize = sizeOf(shape, shape.length - itemRank);
  const items = sizeOf(batchOf(operand));
  if (items === sizeOf(batch)) return { memory, offset: 0, batchStride: itemSize };
  if (items === 1) return { memory, offset: 0, batchStride: 0 };
  const strides = broadcastStrides(padTo(batchOf(operand), batch.length));
  const axes = batch.map((size, axis) => ({ size, stride: strides[axis]! * itemSize }));
  const spread = call.scratch(sizeOf(batch) * itemSize * BYTES_PER_ELEMENT[dtype]);
  sumOverAxes(call, dtype, [...axes, { size: itemSize, stride: 1 }], [], memory, spread);
  return { memory: spread, offset: 0, batchStride: itemSize };
}
