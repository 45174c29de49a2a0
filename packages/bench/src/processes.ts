import type { GaussianProcessKernel } from '@loglik/core';
import { matrixDtype } from './timed-op.js';
import { type BackendName, type Workload, workloads } from './workload.js';

/** With a lengthscale for each column. python/ops/kernel_matrix.py has the same. */
export const kernelOf = ({ shape }: Workload): GaussianProcessKernel => ({
  type: 'rbf',
  lengthscale: Array<number>(shape[2]!).fill(2),
});

const SHAPES: Record<BackendName, number[][]> = {
  cuda: [
    [1024, 64, 4],
    [1, 512, 8],
    [1, 2048, 8],
    [1, 10_000, 8],
  ],
  webgpu: [
    [1024, 64, 4],
    [1, 2048, 8],
  ],
  cpu: [
    [256, 64, 4],
    [1, 512, 8],
    [1, 2048, 8],
  ],
  wasm: [
    [64, 64, 4],
    [1, 512, 8],
  ],
};

export const processWorkloads = (method: string, backend: BackendName): Workload[] =>
  workloads('Gaussian processes', method, matrixDtype(backend), ...SHAPES[backend]);
