import { passes } from '../cost.js';
import { uniform } from '../operands.js';
import { ROW_SHAPES } from '../shapes.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';
import { workloads } from '../workload.js';

/** The three ops on rows of logits share a headline. */
export const SOFTMAX_HEADLINE = 'Softmax and log-sum-exp';

const forward: TimedMethod = {
  input: 'classes',
  operands: (workload) => [uniform(workload)],
  cost: (workload) => passes(workload, 2),
  run: (k, [logits]) => [k.softmax(logits, { axis: 1 })],
  tfjs: ({ tf }, { shape }) => ({
    composed(x) {
      const exps = tf.exp(tf.sub(x, tf.max(x, 1, true)));
      return [tf.div(exps, tf.sum(exps, 1, true))];
    },
    ...(shape.length === 2 && { 'built in': (x) => [tf.softmax(x)] }),
  }),
  jaxJs: ({ nn }) => ({ 'built in': (x) => [nn.softmax(x, 1)] }),
  numpyTs: ({ np, temporary }) => ({
    composed(x) {
      const exps = temporary(np.exp(temporary(x.subtract(temporary(np.max(x, 1, true))))));
      return [exps.divide(temporary(np.sum(exps, 1, true)))];
    },
  }),
};

export const softmax: TimedOp = {
  name: 'softmax',
  headline: SOFTMAX_HEADLINE,
  methods: { softmax: forward },
  workloads: (backend) => workloads(SOFTMAX_HEADLINE, 'softmax', 'float32', ...ROW_SHAPES[backend]),
};
