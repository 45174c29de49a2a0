import { broadcastIndices, broadcastShapes, sizeOf, type HostArray, type Shape } from '../host-array.js';
import { isComplex } from '../precision.js';
import type { Dense } from './product.js';

/** An operand, and how many of its last axes are no part of its batch. */
type Batched = readonly [array: HostArray | undefined, itemRank: number];

/** The batch to which several operands broadcast. */
export class Batch {
  readonly shape: Shape;
  readonly size: number;

  constructor(...operands: Batched[]) {
    this.shape = operands.reduce<Shape>(
      (shape, [array, itemRank]) => broadcastShapes(shape, array?.shape.slice(0, -itemRank) ?? []),
      [],
    );
    this.size = sizeOf(this.shape);
  }

  /** For each member of the batch, the index of the operand's item. */
  indices({ shape }: HostArray, itemRank: number): Int32Array {
    return broadcastIndices(this.shape, shape.slice(0, -itemRank));
  }

  /** For each member of the batch, the values of the operand's item. */
  items(array: HostArray, itemRank: number): Float64Array[] {
    const length = sizeOf(array.shape.slice(-itemRank)) * (isComplex(array.dtype) ? 2 : 1);
    return Array.from(this.indices(array, itemRank), (i) =>
      array.data.subarray(i * length, (i + 1) * length),
    );
  }

  /** For each member of the batch, the rows of `x` less their mean. */
  centred(x: HostArray, mean: HostArray | undefined): Dense[] {
    const [rows, columns] = [x.shape.at(-2)!, x.shape.at(-1)!];
    const means = mean && this.items(mean, 1);
    return this.items(x, 2).map((points, member) => ({
      rows,
      columns,
      data: means ? points.map((value, at) => value - means[member]![at % columns]!) : points,
    }));
  }
}
