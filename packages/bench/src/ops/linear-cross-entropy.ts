import { BYTES_PER_ELEMENT } from '@loglik/core/backend';
import { LABEL_BYTES } from '../cost.js';
import { labels, uniform } from '../operands.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';
import { type BackendName, type Workload, sizeOf, workloads } from '../workload.js';

const HEADLINE = 'Linear cross-entropy';

function sizesOf({ shape }: Workload) {
  const [rows, features, classes] = shape as [number, number, number];
  return { rows, features, classes, logitShape: [rows, classes] };
}

const withGrad: TimedMethod = {
  input: 'layer',
  measuresMemory: true,
  operands(workload) {
    const { rows, features, classes, logitShape } = sizesOf(workload);
    // The peers round their logits to the input's dtype, and so agree only while those are small.
    const bound = 3 / Math.sqrt(features);
    return [
      uniform({ ...workload, shape: [rows, features] }, -bound, bound),
      uniform({ ...workload, shape: [classes, features] }, -bound, bound),
      labels({ ...workload, shape: logitShape }),
    ];
  },
  cost(workload) {
    const { rows, features, classes } = sizesOf(workload);
    return {
      bytes: 2 * (rows + classes) * features * BYTES_PER_ELEMENT[workload.dtype] + rows * LABEL_BYTES,
      flops: 6 * sizeOf(workload.shape),
    };
  },
  run(k, [input, projection, target]) {
    const { loss, grad, gradProjection } = k.linearCrossEntropyWithGrad(input, projection, target);
    return [loss, grad, gradProjection];
  },

  tfjs: ({ tf, mean, oneHot, atLabels, product }, workload) => ({
    'closed form'(x, projection, target) {
      const { rows, logitShape } = sizesOf(workload);
      const probabilities = tf.softmax(product(x, projection, false, true));
      const loss = tf.neg(mean(tf.log(atLabels(probabilities, target))));
      const gradLogits = tf.div(tf.sub(probabilities, oneHot(target, logitShape)), rows);
      return [loss, product(gradLogits, projection), product(gradLogits, x, true)];
    },
  }),

  jaxJs: ({ np, nn, mean, oneHot, atLabels, product }, workload) => ({
    'closed form'(x, projection, target) {
      const { rows, logitShape } = sizesOf(workload);
      const probabilities = nn.softmax(product(x.ref, projection.ref, false, true), 1);
      const loss = mean(np.log(atLabels(probabilities.ref, target.ref))).neg();
      const gradLogits = probabilities.sub(oneHot(target, logitShape)).div(rows);
      return [loss, product(gradLogits.ref, projection), product(gradLogits, x, true)];
    },
  }),

  numpyTs: ({ np, temporary, scalar, total, values, forEachLabel }, workload) => ({
    'closed form'(x, projection, target) {
      const { rows, logitShape } = sizesOf(workload);
      const logits = temporary(np.matmul(x, temporary(np.matrix_transpose(projection))));
      const shifted = temporary(logits.subtract(temporary(np.max(logits, 1, true))));
      const exps = temporary(np.exp(shifted));
      const sums = temporary(np.sum(exps, 1, true));
      const gradLogits = temporary(exps.divide(temporary(sums.multiply(rows))));
      const [gradData, shiftedData] = [values(gradLogits), values(shifted)];
      let loss = total(temporary(np.log(sums)));
      forEachLabel(target, logitShape, (index) => {
        gradData[index]! -= 1 / rows;
        loss -= shiftedData[index]!;
      });
      return [
        scalar(loss / rows),
        temporary(np.matmul(gradLogits, projection)),
        temporary(np.matmul(temporary(np.matrix_transpose(gradLogits)), x)),
      ];
    },
  }),
};

/** From a vocabulary to many rows of ten classes. */
const SHAPES: Record<BackendName, number[][]> = {
  cuda: [
    [1_000_000, 384, 100],
    [4_000_000, 64, 10],
  ],
  webgpu: [
    [1024, 512, 32000],
    [50_000, 384, 100],
    [250_000, 64, 10],
  ],
  cpu: [
    [512, 512, 32000],
    [20_000, 384, 100],
    [200_000, 64, 10],
  ],
  wasm: [
    [32, 128, 32000],
    [2000, 384, 100],
    [20_000, 64, 10],
  ],
};

const LANGUAGE_MODELS = [
  [8192, 4096, 128_256],
  [16384, 768, 50_304],
];

export const linearCrossEntropy: TimedOp = {
  name: 'linearCrossEntropy',
  headline: HEADLINE,
  methods: { linearCrossEntropyWithGrad: withGrad },
  workloads: (backend) => [
    ...(backend === 'cuda'
      ? workloads(HEADLINE, 'linearCrossEntropyWithGrad', 'bfloat16', ...LANGUAGE_MODELS)
      : []),
    ...workloads(HEADLINE, 'linearCrossEntropyWithGrad', 'float32', ...SHAPES[backend]),
  ],
};
