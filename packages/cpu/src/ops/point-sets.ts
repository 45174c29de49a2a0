import type { BatchedRows } from '@loglik/core/backend';
import type { Memory } from '../device/engine.js';
import type { PointSets, VectorView } from '../generated/arguments.js';

export const NO_VECTORS: VectorView = { memory: null, offset: 0, batchStride: 0 };

export function pointSets({ dtype, batch, rows, n, x, mean }: BatchedRows<Memory>): PointSets {
  return { dtype, batch, rows, n, x, mean: mean ?? NO_VECTORS };
}
