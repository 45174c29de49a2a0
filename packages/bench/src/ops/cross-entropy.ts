import { passesWithLabels, positionsOf } from '../cost.js';
import { labels, uniform } from '../operands.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';
import { type BackendName, SMALL_CALLS, workloads } from '../workload.js';

const HEADLINE = 'Cross-entropy';

const withGrad: TimedMethod = {
  input: 'classes',
  operands: (workload) => [uniform(workload), labels(workload)],
  cost: (workload) => passesWithLabels(workload, 2),
  run(k, [logits, target]) {
    const { loss, grad } = k.crossEntropyWithGrad(logits, target, { axis: 1 });
    return [loss, grad];
  },

  tfjs({ tf, mean, oneHot, atLabels, differentiate }, workload) {
    const { shape } = workload;
    const positions = positionsOf(workload);
    return {
      'closed form'(x, target) {
        const targets = oneHot(target, shape);
        const shifted = tf.sub(x, tf.max(x, 1, true));
        const exps = tf.exp(shifted);
        const sums = tf.sum(exps, 1, true);
        const losses = tf.sub(tf.log(sums), tf.sum(tf.mul(shifted, targets), 1, true));
        return [mean(losses), tf.div(tf.sub(tf.div(exps, sums), targets), positions)];
      },
      ...(shape.length === 2 && {
        'built in': (x, target) =>
          differentiate((logits) => tf.losses.softmaxCrossEntropy(oneHot(target, shape), logits), x),
        'softmax, masked'(x, target) {
          const [probabilities, targets] = [tf.softmax(x), oneHot(target, shape)];
          const loss = tf.neg(mean(tf.log(tf.sum(tf.mul(probabilities, targets), 1))));
          return [loss, tf.div(tf.sub(probabilities, targets), positions)];
        },
        'softmax, gathered'(x, target) {
          const probabilities = tf.softmax(x);
          const loss = tf.neg(mean(tf.log(atLabels(probabilities, target))));
          return [loss, tf.div(tf.sub(probabilities, oneHot(target, shape)), positions)];
        },
      }),
    };
  },

  jaxJs: ({ np, nn, valueAndGrad, mean, oneHot }, workload) => ({
    autodiff: (x, target) =>
      valueAndGrad((logits: typeof x) =>
        mean(nn.logSoftmax(logits, 1).mul(oneHot(target, workload.shape)).sum(1)).neg(),
      )(x),
    'closed form'(x, target) {
      const keepdims = { keepdims: true };
      const shifted = x.ref.sub(x.max(1, keepdims));
      const sums = np.exp(shifted.ref).sum(1, keepdims);
      const picked = shifted.ref.mul(oneHot(target.ref, workload.shape)).sum(1, keepdims);
      return [
        mean(np.log(sums.ref).sub(picked)),
        np.exp(shifted).div(sums).sub(oneHot(target, workload.shape)).div(positionsOf(workload)),
      ];
    },
  }),

  numpyTs: ({ np, temporary, scalar, total, values, forEachLabel }, workload) => ({
    'closed form'(x, target) {
      const positions = positionsOf(workload);
      const shifted = temporary(x.subtract(temporary(np.max(x, 1, true))));
      const exps = temporary(np.exp(shifted));
      const sums = temporary(np.sum(exps, 1, true));
      const grad = exps.divide(temporary(sums.multiply(positions)));
      const [gradData, shiftedData] = [values(grad), values(shifted)];
      let loss = total(temporary(np.log(sums)));
      forEachLabel(target, workload.shape, (index) => {
        gradData[index]! -= 1 / positions;
        loss -= shiftedData[index]!;
      });
      return [scalar(loss / positions), grad];
    },
  }),
};

const SHAPES: Record<BackendName, number[][]> = {
  cuda: [
    [4_000_000, 4],
    [1_000_000, 30],
    [65_536, 1000],
    [16, 19, 512, 1024],
    [8192, 32000],
  ],
  webgpu: [
    [1_000_000, 30],
    [4, 19, 512, 1024],
    [2048, 32000],
  ],
  cpu: [
    [1_000_000, 30],
    [2, 19, 512, 512],
    [512, 32000],
  ],
  wasm: [
    [100_000, 30],
    [1, 19, 256, 256],
    [64, 32000],
  ],
};

export const crossEntropy: TimedOp = {
  name: 'crossEntropy',
  headline: HEADLINE,
  methods: { crossEntropyWithGrad: withGrad },
  workloads: (backend) => [
    ...workloads(HEADLINE, 'crossEntropyWithGrad', 'float32', ...SHAPES[backend]),
    ...(backend === 'cuda' ? workloads(HEADLINE, 'crossEntropyWithGrad', 'bfloat16', [8192, 128256]) : []),
    ...workloads(SMALL_CALLS, 'crossEntropyWithGrad', 'float32', [32, 10]),
  ],
};
