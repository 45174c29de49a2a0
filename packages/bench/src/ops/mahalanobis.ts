import { mixtureCost, mixtureSizes, mixtureWorkloads } from '../mixture.js';
import { factors, uniform } from '../operands.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';

const forward: TimedMethod = {
  input: 'mixture',
  operands(workload) {
    const { components, rows, n } = mixtureSizes(workload);
    return [
      uniform({ ...workload, shape: [rows, n] }),
      factors({ ...workload, shape: [components, n, n] }),
      uniform({ ...workload, shape: [components, n] }),
    ];
  },
  cost: mixtureCost,
  run: (k, [x, factor, mean]) => [k.mahalanobis(x, factor, { mean })],
  composed: ({ centred, invertFactor, product, rowSquares, transposed }) => ({
    inverse: (x, factor, means) => [rowSquares(product(centred(x, means), transposed(invertFactor(factor))))],
  }),
};

export const mahalanobis: TimedOp = {
  name: 'mahalanobis',
  methods: { mahalanobis: forward },
  workloads: (backend) => mixtureWorkloads('mahalanobis', backend),
};
