import { BYTES_PER_ELEMENT } from '@loglik/core/backend';
import { passes } from '../cost.js';
import { uniform } from '../operands.js';
import { ROW_SHAPES } from '../shapes.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';
import { workloads } from '../workload.js';
import { SOFTMAX_HEADLINE } from './softmax.js';

const forward: TimedMethod = {
  variants: ['sameDtype', 'toFloat32'],
  input: 'classes',
  operands: (workload) => [uniform(workload)],
  cost: (workload) =>
    passes(workload, workload.variant === 'toFloat32' ? 1 + 4 / BYTES_PER_ELEMENT[workload.dtype] : 2),
  run: (k, [logits], { variant }) => [
    k.logSoftmax(logits, variant === 'toFloat32' ? { axis: 1, dtype: 'float32' } : { axis: 1 }),
  ],
  tfjs: ({ tf }) => ({
    composed(x) {
      const shifted = tf.sub(x, tf.max(x, 1, true));
      return [tf.sub(shifted, tf.log(tf.sum(tf.exp(shifted), 1, true)))];
    },
  }),
  jaxJs: ({ nn }) => ({ 'built in': (x) => [nn.logSoftmax(x, 1)] }),
  numpyTs: ({ np, temporary }) => ({
    composed(x) {
      const shifted = temporary(x.subtract(temporary(np.max(x, 1, true))));
      const sums = temporary(np.sum(temporary(np.exp(shifted)), 1, true));
      return [shifted.subtract(temporary(np.log(sums)))];
    },
  }),
};

export const logSoftmax: TimedOp = {
  name: 'logSoftmax',
  headline: SOFTMAX_HEADLINE,
  methods: { logSoftmax: forward },
  workloads: (backend) => [
    ...workloads(SOFTMAX_HEADLINE, 'logSoftmax', 'float32', ...ROW_SHAPES[backend].slice(0, 2)),
    ...(backend === 'cuda'
      ? workloads(SOFTMAX_HEADLINE, 'logSoftmax:toFloat32', 'bfloat16', [2048, 128256])
      : []),
  ],
};
