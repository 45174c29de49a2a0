// The steps of a Gaussian mixture, in which every component meets the same rows.
import { BYTES_PER_ELEMENT } from '@loglik/core/backend';
import type { Cost } from './cost.js';
import { matrixDtype } from './timed-op.js';
import { type BackendName, type Workload, workloads } from './workload.js';

/** On a CPU it is the digits of the example. */
const SHAPES: Record<BackendName, number[]> = {
  cuda: [10, 100_000, 64],
  webgpu: [10, 20_000, 64],
  cpu: [10, 1797, 64],
  wasm: [10, 1797, 64],
};

export const mixtureWorkloads = (name: string, backend: BackendName): Workload[] =>
  workloads('Steps of a Gaussian mixture', name, matrixDtype(backend), SHAPES[backend]);

export function mixtureSizes({ shape }: Workload): { components: number; rows: number; n: number } {
  const [components, rows, n] = shape as [number, number, number];
  return { components, rows, n };
}

/** Each component has a matrix, and multiplies each row by a triangle. */
export function mixtureCost(workload: Workload): Cost {
  const { components, rows, n } = mixtureSizes(workload);
  return {
    bytes: (rows * n + components * n * n) * BYTES_PER_ELEMENT[workload.dtype],
    flops: components * rows * n * n,
  };
}
