import { matrixCost } from '../cost.js';
import { factors, uniform } from '../operands.js';
import { MATRIX_BATCHES } from '../shapes.js';
import { type TimedMethod, type TimedOp, matrixDtype } from '../timed-op.js';
import { type BackendName, SMALL_CALLS, type Workload, workloads } from '../workload.js';

const HEADLINE = 'Cholesky inverse';

const forward: TimedMethod = {
  input: 'matrices',
  operands: (workload) => [factors(workload)],
  cost: (workload) => matrixCost(workload, { matrices: 1.5, cubes: 2 / 3 }),
  run: (k, [factor]) => [k.choleskyInverse(factor)],
  composed: ({ identityLike, invertFactor, product, solve, transposed }) => ({
    solve: (factor) => [solve(factor, identityLike(factor))],
    'inverse and product'(factor) {
      const inverted = invertFactor(factor);
      return [product(transposed(inverted), inverted)];
    },
  }),
};

const backward: TimedMethod = {
  input: 'matrices',
  operands: (workload) => [uniform(workload), factors(workload)],
  cost: (workload) => matrixCost(workload, { matrices: 2.5, cubes: 4 / 3 }),
  run: (k, [gradOutput, factor]) => [k.choleskyInverseBackward(gradOutput, factor)],
  composed: ({ add, invertFactor, lower, product, scaled, transposed }) => ({
    'closed form'(gradOutput, factor) {
      const inverted = invertFactor(factor);
      const inner = product(inverted, product(add(gradOutput, transposed(gradOutput)), transposed(inverted)));
      return [scaled(lower(product(transposed(inverted), inner)), -1)];
    },
  }),
};

const SHAPES: Record<BackendName, number[][]> = {
  cuda: [
    [65536, 8, 8],
    [32, 32],
    [256, 32, 32],
    [16384, 32, 32],
    [1024, 128, 128],
    [512, 512],
    [32, 512, 512],
    [256, 512, 512],
    [4096, 4096],
  ],
  webgpu: [
    [65536, 8, 8],
    [16384, 32, 32],
    [32, 512, 512],
    [512, 512],
  ],
  cpu: [
    [65536, 8, 8],
    [32, 32],
    [256, 32, 32],
    [512, 512],
    [32, 512, 512],
    [2048, 2048],
  ],
  wasm: [
    [4096, 8, 8],
    [256, 32, 32],
    [300, 300],
  ],
};

const inOtherDtypes = (shape: number[]): Workload[] =>
  (['float32', 'complex128'] as const).flatMap((dtype) =>
    workloads(HEADLINE, 'choleskyInverse', dtype, shape),
  );

export const choleskyInverse: TimedOp = {
  name: 'choleskyInverse',
  headline: HEADLINE,
  methods: { choleskyInverse: forward, choleskyInverseBackward: backward },
  workloads: (backend) => [
    ...workloads(HEADLINE, 'choleskyInverse', matrixDtype(backend), ...SHAPES[backend]),
    ...(backend === 'cuda' ? inOtherDtypes([32, 512, 512]) : []),
    ...(backend === 'cpu' ? inOtherDtypes([4, 512, 512]) : []),
    ...workloads(HEADLINE, 'choleskyInverseBackward', matrixDtype(backend), ...MATRIX_BATCHES[backend]),
    ...workloads(SMALL_CALLS, 'choleskyInverse', matrixDtype(backend), [8, 8]),
  ],
};
