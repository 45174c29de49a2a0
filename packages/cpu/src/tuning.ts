import type { Tuning as KernelTuning } from './generated/arguments.js';

export interface Tuning extends KernelTuning {
  /** The workspace of an op that takes its rows a chunk at a time. */
  chunkBytes: number;
  /** What an utterance's lattice or a series' steps may keep whole. More keeps checkpoints, and is computed again from them. */
  latticeBytes: number;
  /** How much of a host array of logits WebAssembly takes in at once, for a call with no gradient. */
  pieceBytes: number;
  /** Up to this many columns, `gram` and `mahalanobis` are one kernel each. */
  fusedColumns: number;
}

/** Where the kernels change method, as kernels/abi.h describes. `./variants` forces each method at small sizes. */
export const TUNING: Tuning = {
  taskNanoseconds: 10_000,
  rowVectors: 24,
  tileBytes: 8192,
  streamBytes: 16 << 20,
  laneOrder: 64,
  thinColumns: 3,
  blockOrder: 96,
  chunkBytes: 24 << 20,
  latticeBytes: 2 << 20,
  pieceBytes: 64 << 20,
  fusedColumns: 384,
};
