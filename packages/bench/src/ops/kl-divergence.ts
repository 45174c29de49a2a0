import { passes } from '../cost.js';
import { uniform } from '../operands.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';
import { TOKEN_GROUP, TOKEN_SHAPES } from '../tokens.js';
import { workloads } from '../workload.js';

const withGrad: TimedMethod = {
  input: 'rows',
  operands: (workload) => [uniform(workload), uniform(workload)],
  cost: (workload) => passes(workload, 3),
  run(k, [student, teacher]) {
    const { loss, grad } = k.klDivergenceWithGrad(student, teacher);
    return [loss, grad];
  },

  tfjs: ({ tf, total }, { shape: [rows] }) => ({
    'closed form'(student, teacher) {
      const [p, q] = [tf.softmax(student), tf.softmax(teacher)];
      return [tf.div(total(tf.mul(q, tf.log(tf.div(q, p)))), rows!), tf.div(tf.sub(p, q), rows!)];
    },
  }),

  jaxJs: ({ np, nn, total }, { shape: [rows] }) => ({
    'closed form'(student, teacher) {
      const [logP, logQ] = [nn.logSoftmax(student, 1), nn.logSoftmax(teacher, 1)];
      const q = np.exp(logQ.ref);
      return [total(q.ref.mul(logQ.sub(logP.ref))).div(rows!), np.exp(logP).sub(q).div(rows!)];
    },
  }),
};

export const klDivergence: TimedOp = {
  name: 'klDivergence',
  methods: { klDivergenceWithGrad: withGrad },
  workloads: (backend) => workloads(TOKEN_GROUP, 'klDivergenceWithGrad', 'float32', ...TOKEN_SHAPES[backend]),
};
