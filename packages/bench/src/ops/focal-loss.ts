import { passesWithLabels } from '../cost.js';
import { labels, uniform } from '../operands.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';
import { type BackendName, SMALL_CALLS, type Workload, workloads } from '../workload.js';

const HEADLINE = 'Focal loss';

/** The share of the rows that have a positive. */
const POSITIVE_SHARE = 0.01;
const normalizerOf = ({ shape }: Workload): number => shape[0]! * POSITIVE_SHARE;

// The peers' forms have the default alpha of 0.25 and gamma of 2 written in.
const withGrad: TimedMethod = {
  input: 'rows',
  operands: (workload) => [uniform(workload), labels(workload, POSITIVE_SHARE)],
  cost: (workload) => passesWithLabels(workload, 2),
  run(k, [logits, target], workload) {
    const { loss, grad } = k.focalLossWithGrad(logits, target, { normalizer: normalizerOf(workload) });
    return [loss, grad];
  },

  tfjs: ({ tf, total, oneHot }, workload) => ({
    'closed form'(x, target) {
      const positives = oneHot(target, workload.shape);
      const sign = tf.sub(1, tf.mul(positives, 2));
      const wrongness = tf.mul(x, sign);
      const miss = tf.sigmoid(wrongness);
      const entropy = tf.softplus(wrongness);
      const normalizer = normalizerOf(workload);
      const scale = tf.mul(tf.square(miss), tf.sub(0.75 / normalizer, tf.mul(positives, 0.5 / normalizer)));
      const slope = tf.add(tf.mul(tf.mul(tf.sub(1, miss), entropy), 2), miss);
      return [total(tf.mul(scale, entropy)), tf.mul(tf.mul(scale, slope), sign)];
    },
  }),

  jaxJs: ({ np, nn, total, oneHot }, workload) => ({
    'closed form'(x, target) {
      const positives = oneHot(target, workload.shape);
      const sign = positives.ref.mul(-2).add(1);
      const wrongness = x.mul(sign.ref);
      const miss = nn.sigmoid(wrongness.ref);
      const entropy = nn.softplus(wrongness);
      const scale = np.square(miss.ref).mul(positives.mul(-0.5).add(0.75)).div(normalizerOf(workload));
      const slope = miss.ref.mul(-2).add(2).mul(entropy.ref).add(miss);
      return [total(scale.ref.mul(entropy)), scale.mul(slope).mul(sign)];
    },
  }),

  numpyTs: ({ np, temporary, scalar, total, values, forEachLabel }, workload) => ({
    // Every cell is computed as a negative; the few positives are flipped before and rescaled after.
    'closed form'(x, target) {
      const wrongness = temporary(x.copy());
      const flipped = values(wrongness);
      forEachLabel(target, workload.shape, (index) => (flipped[index]! *= -1));
      const odds = temporary(np.exp(wrongness));
      const sum = temporary(odds.add(1));
      const miss = temporary(odds.divide(sum));
      const entropy = temporary(np.log(sum));
      const scale = temporary(temporary(miss.multiply(miss)).multiply(0.75 / normalizerOf(workload)));
      const losses = temporary(scale.multiply(entropy));
      const grad = scale.multiply(temporary(temporary(temporary(entropy.divide(sum)).multiply(2)).add(miss)));
      const [gradData, lossData] = [values(grad), values(losses)];
      forEachLabel(target, workload.shape, (index) => {
        gradData[index]! /= -3;
        lossData[index]! /= 3;
      });
      return [scalar(total(losses)), grad];
    },
  }),
};

/** The class counts of Pascal VOC, COCO and LVIS. */
const SHAPES: Record<BackendName, number[][]> = {
  cuda: [
    [1_920_000, 20],
    [1_920_000, 80],
    [120_000, 1203],
  ],
  webgpu: [
    [1_920_000, 20],
    [480_000, 80],
    [32_000, 1203],
  ],
  cpu: [
    [240_000, 20],
    [120_000, 80],
    [4000, 1203],
  ],
  wasm: [
    [100_000, 20],
    [50_000, 80],
    [2000, 1203],
  ],
};

const FLOAT16_SHAPES: Partial<Record<BackendName, number[][]>> = {
  cuda: [[1_920_000, 80]],
  webgpu: [[960_000, 80]],
};

export const focalLoss: TimedOp = {
  name: 'focalLoss',
  headline: HEADLINE,
  methods: { focalLossWithGrad: withGrad },
  workloads: (backend) => [
    ...workloads(HEADLINE, 'focalLossWithGrad', 'float32', ...SHAPES[backend]),
    ...workloads(HEADLINE, 'focalLossWithGrad', 'float16', ...(FLOAT16_SHAPES[backend] ?? [])),
    ...workloads(SMALL_CALLS, 'focalLossWithGrad', 'float32', [32, 10]),
  ],
};
