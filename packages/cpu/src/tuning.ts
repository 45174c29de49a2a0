import type { Tuning } from './generated/arguments.js';

export type { Tuning };

/** Where the kernels change method, as kernels/abi.h describes. `./variants` forces each method at small sizes. */
export const TUNING: Tuning = {
  taskNanoseconds: 10_000,
  rowVectors: 24,
  tileBytes: 8192,
  streamBytes: 16 << 20,
  laneOrder: 64,
  thinColumns: 3,
  blockOrder: 96,
};
