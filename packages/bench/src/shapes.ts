// The shapes that several ops are timed on.
import type { BackendName } from './workload.js';

type Shapes = Readonly<Record<BackendName, number[][]>>;

/** One beyond the caches, one of an odd size, and one of a few axes. */
export const ELEMENTWISE_SHAPES: Shapes = {
  cuda: [[2 ** 26], [3001, 4999], [16, 3, 256, 256]],
  webgpu: [[2 ** 25], [3001, 4999], [16, 3, 256, 256]],
  cpu: [[2 ** 22], [3001, 4999], [4, 3, 256, 256]],
  wasm: [[2 ** 22], [1001, 999], [4, 3, 128, 128]],
};

/** Short rows, a vocabulary, and an image's channels. */
export const ROW_SHAPES: Shapes = {
  cuda: [
    [1_000_000, 30],
    [2048, 50_257],
    [4, 19, 512, 1024],
  ],
  webgpu: [
    [1_000_000, 30],
    [1024, 50_257],
    [4, 19, 512, 1024],
  ],
  cpu: [
    [250_000, 30],
    [128, 50_257],
    [2, 19, 512, 512],
  ],
  wasm: [
    [50_000, 30],
    [32, 50_257],
    [1, 19, 256, 256],
  ],
};

/** Many small matrices and a few large ones, for solves and gradients. */
export const MATRIX_BATCHES: Shapes = {
  cuda: [
    [16384, 32, 32],
    [32, 512, 512],
  ],
  webgpu: [
    [16384, 32, 32],
    [32, 512, 512],
  ],
  cpu: [
    [1024, 32, 32],
    [4, 512, 512],
  ],
  wasm: [
    [128, 32, 32],
    [200, 200],
  ],
};
