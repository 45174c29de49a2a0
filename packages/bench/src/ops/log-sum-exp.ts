import { passes } from '../cost.js';
import { uniform } from '../operands.js';
import { ROW_SHAPES } from '../shapes.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';
import { workloads } from '../workload.js';
import { SOFTMAX_HEADLINE } from './softmax.js';

const forward: TimedMethod = {
  input: 'classes',
  operands: (workload) => [uniform(workload)],
  cost: (workload) => passes(workload, 1 + 1 / workload.shape[1]!),
  run: (k, [logits]) => [k.logSumExp(logits, { axis: 1 })],
  tfjs: ({ tf }) => ({ 'built in': (x) => [tf.logSumExp(x, 1)] }),
  jaxJs: ({ nn }) => ({ 'built in': (x) => [nn.logsumexp(x, 1)] }),
  numpyTs: ({ np, temporary }) => ({
    composed(x) {
      const greatest = temporary(np.max(x, 1, true));
      const sums = temporary(np.sum(temporary(np.exp(temporary(x.subtract(greatest)))), 1, true));
      return [temporary(np.log(sums)).add(greatest)];
    },
  }),
};

export const logSumExp: TimedOp = {
  name: 'logSumExp',
  headline: SOFTMAX_HEADLINE,
  methods: { logSumExp: forward },
  workloads: (backend) => workloads(SOFTMAX_HEADLINE, 'logSumExp', 'float32', ...ROW_SHAPES[backend]),
};
