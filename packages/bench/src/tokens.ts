import type { BackendName } from './workload.js';

export const TOKEN_GROUP = 'Token scores and divergence';

/** Positions by the size of a vocabulary. The GPU backends have no kernels for these ops. */
export const TOKEN_SHAPES: Record<BackendName, number[][]> = {
  cuda: [],
  webgpu: [],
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
