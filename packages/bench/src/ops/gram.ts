import { mixtureCost, mixtureSizes, mixtureWorkloads } from '../mixture.js';
import { uniform } from '../operands.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';

const forward: TimedMethod = {
  input: 'mixture',
  operands(workload) {
    const { components, rows, n } = mixtureSizes(workload);
    return [
      uniform({ ...workload, shape: [rows, n] }),
      uniform({ ...workload, shape: [components, rows] }, 0, 1),
      uniform({ ...workload, shape: [components, n] }),
    ];
  },
  cost: mixtureCost,
  run: (k, [x, weight, mean]) => [k.gram(x, { weight, mean })],
  tfjs: ({ tf, product }) => ({
    product(x, weights, means) {
      const centred = tf.sub(x, tf.expandDims(means, 1));
      return [product(tf.mul(centred, tf.expandDims(weights, 2)), centred, true)];
    },
  }),
  jaxJs: ({ np, product }) => ({
    product(x, weights, means) {
      const centred = x.sub(np.expandDims(means, 1));
      return [product(centred.ref.mul(np.expandDims(weights, 2)), centred, true)];
    },
  }),
  composed: ({ centred, product, scaledRows, transposed }) => ({
    product(x, weights, means) {
      const rows = centred(x, means);
      return [product(transposed(scaledRows(rows, weights)), rows)];
    },
  }),
};

export const gram: TimedOp = {
  name: 'gram',
  methods: { gram: forward },
  workloads: (backend) => mixtureWorkloads('gram', backend),
};
