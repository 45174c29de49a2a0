import type { BackendName } from './workload.js';

export const TOKEN_GROUP = 'Token scores and divergence';

/** Positions by the size of a vocabulary. */
export const TOKEN_SHAPES: Record<BackendName, number[][]> = {
  cuda: [
    [8192, 32000],
    [2048, 128_256],
    [1, 151_936],
  ],
  webgpu: [
    [1024, 32000],
    [256, 128_256],
    [1, 151_936],
  ],
  cpu: [
    [512, 32000],
    [128, 128_256],
    [1, 151_936],
  ],
  wasm: [
    [64, 32000],
    [16, 128_256],
    [1, 151_936],
  ],
};
