import { BYTES_PER_ELEMENT } from '../dtype.js';
import { DEFAULT_CHUNK_BYTES } from '../limits.js';
import type { BatchedRows } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Source } from '../runtime/source.js';
import { formatShape, type Shape, sizeOf } from '../shape.js';
import { denseView, placed, submatrix } from '../views/matrix-view.js';
import { itemsOver } from './batches.js';

export type PointDtype = 'float32' | 'float64';
export const POINT_DTYPES: readonly PointDtype[] = ['float32', 'float64'];

const LEAST_CHUNK_ROWS = 16;

export function checkPoints<M>(call: OpCall<M>, { shape }: Source<M>): [rows: number, n: number] {
  if (shape.length >= 2) return [shape.at(-2)!, shape.at(-1)!];
  const remedy = shape.length === 1 ? `; one point is [1, ${shape[0]}], and one column [${shape[0]}, 1]` : '';
  return call.refuse(`x must be rows of points, [..., rows, n], got ${formatShape(shape)}${remedy}`);
}

export function checkLastAxis<M>(
  call: OpCall<M>,
  source: Source<M> | null,
  length: number,
  x: Source<M>,
): void {
  if (!source || source.shape.at(-1) === length) return;
  call.refuse(
    `${source.name} must be [..., ${length}] for x ${formatShape(x.shape)}, got ${formatShape(source.shape)}`,
  );
}

export interface Taken<M> {
  readonly source: Source<M>;
  readonly memory: M;
}

export function pointSets<M>(
  call: OpCall<M>,
  dtype: PointDtype,
  batch: Shape,
  x: Taken<M>,
  mean: Taken<M> | null,
): BatchedRows<M> {
  const [rows, n] = checkPoints(call, x.source);
  const { memory, batchStride } = itemsOver(call, dtype, [x.source, 2], x.memory, batch);
  return {
    dtype,
    batch: sizeOf(batch),
    rows,
    n,
    x: placed(denseView(memory, rows, n), 0, batchStride),
    mean: mean && itemsOver(call, dtype, [mean.source, 1], mean.memory, batch),
  };
}

/** Visits the points some rows at a time, with `copies` workspaces that each hold those rows of every set. */
export function inChunks<M>(
  call: OpCall<M>,
  { dtype, batch, rows, n, x, mean }: BatchedRows<M>,
  copies: number,
  visit: (chunk: BatchedRows<M>, first: number, workspaces: M[]) => void,
): void {
  const rowBytes = batch * n * BYTES_PER_ELEMENT[dtype];
  const { chunkBytes = DEFAULT_CHUNK_BYTES, info } = call.runtime.driver;
  const wanted = Math.max(LEAST_CHUNK_ROWS, chunkBytes / copies / rowBytes);
  const chunkRows = Math.max(1, Math.floor(Math.min(rows, wanted, info.maxTensorBytes / rowBytes)));
  const workspaces = Array.from({ length: copies }, () => call.scratch(chunkRows * rowBytes));
  for (let first = 0; first < rows; first += chunkRows) {
    visit(
      { dtype, batch, rows: Math.min(chunkRows, rows - first), n, x: submatrix(x, first, 0), mean },
      first,
      workspaces,
    );
  }
}
