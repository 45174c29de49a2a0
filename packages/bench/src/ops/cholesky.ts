import { matrixCost } from '../cost.js';
import { covariances, factors } from '../operands.js';
import { MATRIX_BATCHES } from '../shapes.js';
import { type TimedMethod, type TimedOp, matrixDtype } from '../timed-op.js';
import { type BackendName, workloads } from '../workload.js';

const HEADLINE = 'Cholesky';

const forward: TimedMethod = {
  input: 'matrices',
  operands: (workload) => [covariances(workload)],
  cost: (workload) => matrixCost(workload, { matrices: 1.5, cubes: 1 / 3 }),
  run: (k, [matrix]) => [k.cholesky(matrix)],
  composed: ({ cholesky: factorise }) => ({ 'built in': (matrix) => [factorise(matrix)] }),
};

const backward: TimedMethod = {
  input: 'matrices',
  operands: (workload) => [factors(workload), factors(workload)],
  cost: (workload) => matrixCost(workload, { matrices: 2, cubes: 2 / 3 }),
  run: (k, [gradOutput, factor]) => [k.choleskyBackward(gradOutput, factor)],
  composed: ({ add, lower, product, scaled, solveAdjoint, transposed }) => ({
    'two solves'(gradOutput, factor) {
      const triangle = lower(product(transposed(factor), gradOutput), 0.5);
      const symmetric = scaled(add(triangle, transposed(triangle)), 0.5);
      return [solveAdjoint(factor, transposed(solveAdjoint(factor, symmetric)))];
    },
  }),
};

const SHAPES: Record<BackendName, number[][]> = {
  cuda: [
    [65536, 8, 8],
    [16384, 32, 32],
    [1024, 128, 128],
    [256, 512, 512],
    [4096, 4096],
  ],
  webgpu: [
    [65536, 8, 8],
    [16384, 32, 32],
    [32, 512, 512],
  ],
  cpu: [
    [256, 32, 32],
    [32, 512, 512],
    [2048, 2048],
  ],
  wasm: [
    [4096, 8, 8],
    [256, 32, 32],
    [512, 512],
  ],
};

export const cholesky: TimedOp = {
  name: 'cholesky',
  headline: HEADLINE,
  methods: { cholesky: forward, choleskyBackward: backward },
  workloads: (backend) => [
    ...workloads(HEADLINE, 'cholesky', matrixDtype(backend), ...SHAPES[backend]),
    ...workloads(HEADLINE, 'choleskyBackward', matrixDtype(backend), ...MATRIX_BATCHES[backend]),
  ],
};
