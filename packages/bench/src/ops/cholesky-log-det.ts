import { matrixCost } from '../cost.js';
import { factors } from '../operands.js';
import { MATRIX_BATCHES } from '../shapes.js';
import { type TimedMethod, type TimedOp, matrixDtype } from '../timed-op.js';
import { USES_OF_A_FACTOR, workloads } from '../workload.js';

const forward: TimedMethod = {
  input: 'matrices',
  operands: (workload) => [factors(workload)],
  cost: (workload) => matrixCost(workload, { matrices: 1 / workload.shape.at(-1)!, cubes: 0 }),
  run: (k, [factor]) => [k.choleskyLogDet(factor)],
  tfjs: ({ tf }, { shape }) => ({
    diagonal(factor) {
      const n = shape.at(-1)!;
      const diagonal = tf.gather(tf.reshape(factor, [-1, n * n]), tf.range(0, n * n, n + 1, 'int32'), 1);
      return [tf.mul(tf.sum(tf.log(diagonal), 1), 2)];
    },
  }),
  composed: ({ logDiagonalSums, scaled }) => ({ diagonal: (factor) => [scaled(logDiagonalSums(factor), 2)] }),
};

export const choleskyLogDet: TimedOp = {
  name: 'choleskyLogDet',
  methods: { choleskyLogDet: forward },
  workloads: (backend) =>
    workloads(USES_OF_A_FACTOR, 'choleskyLogDet', matrixDtype(backend), MATRIX_BATCHES[backend][0]!),
};
