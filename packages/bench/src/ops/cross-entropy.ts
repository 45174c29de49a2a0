import { passesWithLabels, positionsOf } from '../cost.js';
import { labels, uniform } from '../operands.js';
import type { JaxJsArray } from '../peers/jax-js.js';
import type { NumpyTsArray } from '../peers/numpy-ts.js';
import type { Forms } from '../peers/peer.js';
import type { TfjsTensor } from '../peers/tfjs.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';
import { TOKEN_GROUP, TOKEN_SHAPES } from '../tokens.js';
import { type BackendName, SMALL_CALLS, workloads } from '../workload.js';

const HEADLINE = 'Cross-entropy';

/** As Gemma caps its logits, and as PaLM keeps them near 0. python/ops/cross_entropy.py has the same. */
const CAPPED = { softcap: 30, zLoss: 1e-4 };

const withGrad: TimedMethod = {
  variants: ['plain', 'capped'],
  input: 'classes',
  operands: (workload) => [uniform(workload), labels(workload)],
  cost: (workload) => passesWithLabels(workload, 2),
  run(k, [logits, target], { variant }) {
    const options = variant === 'capped' ? { axis: 1, ...CAPPED } : { axis: 1 };
    const { loss, grad } = k.crossEntropyWithGrad(logits, target, options);
    return [loss, grad];
  },

  tfjs({ tf, mean, oneHot, atLabels, differentiate }, workload): Forms<TfjsTensor> {
    const { shape } = workload;
    const positions = positionsOf(workload);
    if (workload.variant === 'capped') {
      const loss = (x: TfjsTensor, target: TfjsTensor): TfjsTensor => {
        const logits = tf.mul(tf.tanh(tf.div(x, CAPPED.softcap)), CAPPED.softcap);
        const total = tf.logSumExp(logits, 1);
        const picked = tf.sum(tf.mul(logits, oneHot(target, shape)), 1);
        return mean(tf.add(tf.sub(total, picked), tf.mul(tf.square(total), CAPPED.zLoss)));
      };
      return { autodiff: (x, target) => differentiate((logits) => loss(logits, target), x) };
    }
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

  jaxJs: ({ np, nn, valueAndGrad, mean, oneHot }, workload): Forms<JaxJsArray> =>
    workload.variant === 'capped'
      ? {
          autodiff: (x, target) =>
            valueAndGrad((given: typeof x) => {
              const logits = np.tanh(given.div(CAPPED.softcap)).mul(CAPPED.softcap);
              const total = nn.logsumexp(logits.ref, 1);
              const picked = logits.mul(oneHot(target, workload.shape)).sum(1);
              return mean(total.ref.sub(picked).add(np.square(total).mul(CAPPED.zLoss)));
            })(x),
        }
      : {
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
        },

  numpyTs: ({ np, temporary, scalar, total, values, forEachLabel }, workload): Forms<NumpyTsArray> =>
    workload.variant === 'capped'
      ? {}
      : {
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
        },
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
    ...workloads(TOKEN_GROUP, 'crossEntropyWithGrad:capped', 'float32', TOKEN_SHAPES[backend][0]!),
    ...workloads(SMALL_CALLS, 'crossEntropyWithGrad', 'float32', [32, 10]),
  ],
};
