import { passes } from '../cost.js';
import { uniform } from '../operands.js';
import { ELEMENTWISE_SHAPES } from '../shapes.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';
import { sizeOf, workloads } from '../workload.js';

const HEADLINE = 'Poisson NLL';

const withGrad: TimedMethod = {
  input: 'elements',
  operands: (workload) => [uniform(workload), uniform(workload, 0, 4)],
  cost: (workload) => passes(workload, 3),
  run(k, [logRates, counts]) {
    const { loss, grad } = k.poissonNllLossWithGrad(logRates, counts);
    return [loss, grad];
  },
  tfjs: ({ tf, mean }) => ({
    'closed form'(x, counts) {
      const rates = tf.exp(x);
      return [mean(tf.sub(rates, tf.mul(x, counts))), tf.div(tf.sub(rates, counts), x.size)];
    },
  }),
  jaxJs: ({ np, mean }, { shape }) => ({
    'closed form'(x, counts) {
      const rates = np.exp(x.ref);
      return [mean(rates.ref.sub(x.mul(counts.ref))), rates.sub(counts).div(sizeOf(shape))];
    },
  }),
  numpyTs: ({ np, temporary, scalar, total }) => ({
    'closed form'(x, counts) {
      const rates = temporary(np.exp(x));
      const loss = total(rates) - total(temporary(x.multiply(counts)));
      return [scalar(loss / x.size), temporary(rates.subtract(counts)).multiply(1 / x.size)];
    },
  }),
};

export const poissonNllLoss: TimedOp = {
  name: 'poissonNllLoss',
  headline: HEADLINE,
  methods: { poissonNllLossWithGrad: withGrad },
  workloads: (backend) =>
    workloads(HEADLINE, 'poissonNllLossWithGrad', 'float32', ...ELEMENTWISE_SHAPES[backend]),
};
