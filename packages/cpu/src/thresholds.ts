/** Where the kernels change method. `./variants` moves them, to force each method at small sizes. */
export interface Thresholds {
  /** The least work in a task. A thread is woken for every two of them. */
  taskNanoseconds: number;
  /** From rows of this many vectors, a vector runs along a row instead of across rows. */
  rowVectors: number;
  /** The rows that are staged together. A row up to 64 times as long is still read only once. */
  tileBytes: number;
  /** From this size, the gradient of `nllLoss` is written past the caches. */
  streamBytes: number;
  /** Up to this order, a batch goes one matrix to a lane. */
  laneOrder: number;
  /** Up to this many right-hand columns, a real solve reads the factor where it lies. */
  thinColumns: number;
  /** The side of a cached block of a float64 matrix. */
  blockOrder: number;
}

/** In the order of `Call::thresholds` in kernels/abi.h. */
export const THRESHOLDS: Readonly<Thresholds> = {
  taskNanoseconds: 10_000,
  rowVectors: 24,
  tileBytes: 8192,
  streamBytes: 16 << 20,
  laneOrder: 64,
  thinColumns: 3,
  blockOrder: 96,
};
