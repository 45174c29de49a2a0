import { passes } from '../cost.js';
import { uniform } from '../operands.js';
import { ELEMENTWISE_SHAPES } from '../shapes.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';
import { sizeOf, workloads } from '../workload.js';

const HEADLINE = 'Binary cross-entropy';

const withGrad: TimedMethod = {
  input: 'elements',
  operands: (workload) => [uniform(workload), uniform(workload, 0, 1)],
  cost: (workload) => passes(workload, 3),
  run(k, [logits, target]) {
    const { loss, grad } = k.binaryCrossEntropyWithGrad(logits, target);
    return [loss, grad];
  },
  tfjs: ({ tf, mean }) => ({
    'closed form': (x, target) => [
      mean(tf.sub(tf.softplus(x), tf.mul(x, target))),
      tf.div(tf.sub(tf.sigmoid(x), target), x.size),
    ],
  }),
  jaxJs: ({ nn, mean }, { shape }) => ({
    'closed form': (x, target) => [
      mean(nn.softplus(x.ref).sub(x.ref.mul(target.ref))),
      nn.sigmoid(x).sub(target).div(sizeOf(shape)),
    ],
  }),
  numpyTs: ({ np, temporary, scalar, total }) => ({
    'closed form'(x, target) {
      const odds = temporary(np.exp(x));
      const sum = temporary(odds.add(1));
      const loss = total(temporary(np.log(sum))) - total(temporary(x.multiply(target)));
      return [
        scalar(loss / x.size),
        temporary(temporary(odds.divide(sum)).subtract(target)).multiply(1 / x.size),
      ];
    },
  }),
};

export const binaryCrossEntropy: TimedOp = {
  name: 'binaryCrossEntropy',
  headline: HEADLINE,
  methods: { binaryCrossEntropyWithGrad: withGrad },
  workloads: (backend) =>
    workloads(HEADLINE, 'binaryCrossEntropyWithGrad', 'float32', ...ELEMENTWISE_SHAPES[backend]),
};
