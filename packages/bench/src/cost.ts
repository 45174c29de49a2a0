import { BYTES_PER_ELEMENT } from '@loglik/core/backend';
import { type Workload, sizeOf } from './workload.js';

/** The least that any implementation must do. */
export interface Cost {
  bytes: number;
  flops: number;
  /** Whether nearly all the bytes are written, which a machine does at its fill rate. */
  isFill?: boolean;
}

export const LABEL_BYTES = 8;

export const inputBytes = ({ shape, dtype }: Workload): number => sizeOf(shape) * BYTES_PER_ELEMENT[dtype];

/** How many rows of classes there are. */
export const positionsOf = ({ shape }: Workload): number => sizeOf(shape) / shape[1]!;

/** Each pass reads or writes as many bytes as the input has. */
export const passes = (workload: Workload, count: number): Cost => ({
  bytes: count * inputBytes(workload),
  flops: 0,
});

export const passesWithLabels = (workload: Workload, count: number): Cost => ({
  bytes: count * inputBytes(workload) + positionsOf(workload) * LABEL_BYTES,
  flops: 0,
});

/** For each matrix: the matrices moved, of which a triangle is half, and the flops as a multiple of n³. */
export function matrixCost(
  workload: Workload,
  { matrices, cubes }: { matrices: number; cubes: number },
): Cost {
  const { shape, dtype } = workload;
  return {
    bytes: matrices * inputBytes(workload),
    flops: cubes * sizeOf(shape) * shape.at(-1)! * (dtype === 'complex128' ? 4 : 1),
  };
}
