import { BYTES_PER_ELEMENT } from '@loglik/core/backend';
import { LABEL_BYTES, inputBytes, passesWithLabels, positionsOf } from '../cost.js';
import { type OperandSpec, labels, uniform } from '../operands.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';
import { type BackendName, SMALL_CALLS, type Workload, workloads } from '../workload.js';

const HEADLINE = 'NLL';

/** Fetching one scattered element moves this much, unless its neighbours are wanted too. */
const SECTOR_BYTES = 32;

function gatheredBytes(workload: Workload): number {
  const rowBytes = workload.shape[1]! * BYTES_PER_ELEMENT[workload.dtype];
  return positionsOf(workload) * (Math.min(SECTOR_BYTES, rowBytes) + LABEL_BYTES);
}

const logProbs = (workload: Workload): OperandSpec => uniform(workload, -6, 0);

/** As PyTorch's is, a mean's backward is given the divisor that its forward found. `countingMean` finds it again. */
function backwardOperands(workload: Workload): OperandSpec[] {
  const { variant, shape, dtype } = workload;
  const gradOutput = uniform({ shape: variant === 'none' ? shape.toSpliced(1, 1) : [], dtype }, 0.5, 1.5);
  const count = positionsOf(workload);
  const divisor = uniform({ shape: [], dtype: dtype === 'float64' ? dtype : 'float32' }, count, count);
  return [gradOutput, logProbs(workload), labels(workload), divisor];
}

const runBackward: TimedMethod['run'] = (
  k,
  [gradOutput, input, target, normalizer],
  { variant = 'mean' },
) => [
  variant === 'mean'
    ? k.nllLossBackward(gradOutput, input, target, { axis: 1, normalizer })
    : k.nllLossBackward(gradOutput, input, target, {
        axis: 1,
        reduction: variant === 'none' || variant === 'sum' ? variant : 'mean',
      }),
];

const isMean = ({ variant }: Workload): boolean => variant !== 'none' && variant !== 'sum';

const forward: TimedMethod = {
  variants: ['mean'],
  input: 'classes',
  operands: (workload) => [logProbs(workload), labels(workload)],
  cost: (workload) => ({ bytes: gatheredBytes(workload), flops: 0 }),
  run: (k, [input, target]) => [k.nllLoss(input, target, { axis: 1 })],
  tfjs: ({ tf, mean, total, atLabels, oneHot }, workload) => ({
    gathered: (x, target) => [tf.neg(mean(atLabels(x, target)))],
    masked: (x, target) => [tf.div(total(tf.mul(x, oneHot(target, workload.shape))), -positionsOf(workload))],
  }),
  jaxJs: ({ mean, total, atLabels, oneHot }, workload) => ({
    gathered: (x, target) => [mean(atLabels(x, target)).neg()],
    masked: (x, target) => [total(x.mul(oneHot(target, workload.shape))).div(-positionsOf(workload))],
  }),
  numpyTs: ({ scalar, values, sumAtLabels }, workload) => ({
    loop: (x, target) => [scalar(-sumAtLabels(values(x), target, workload.shape) / positionsOf(workload))],
  }),
};

const backward: TimedMethod = {
  variants: ['mean', 'countingMean', 'none', 'sum'],
  input: 'classes',
  operands: backwardOperands,
  cost: (workload) => ({ ...passesWithLabels(workload, 1), isFill: true }),
  run: runBackward,
  tfjs: ({ tf, oneHot }, workload) => ({
    'closed form'(gradOutput, _, target) {
      const scale = tf.div(gradOutput, isMean(workload) ? -positionsOf(workload) : -1);
      return [tf.mul(oneHot(target, workload.shape), scale.rank > 0 ? tf.expandDims(scale, 1) : scale)];
    },
  }),
  jaxJs: ({ np, oneHot }, workload) => ({
    'closed form'(gradOutput, _, target) {
      const scale = gradOutput.div(isMean(workload) ? -positionsOf(workload) : -1);
      return [oneHot(target, workload.shape).mul(scale.ndim > 0 ? np.expandDims(scale, 1) : scale)];
    },
  }),
  numpyTs: ({ np, values, setAtLabels }, workload) => ({
    loop(gradOutput, _, target) {
      const grad = np.zeros(workload.shape, 'float32');
      const scale = isMean(workload) ? -1 / positionsOf(workload) : -1;
      setAtLabels(values(grad), target, workload.shape, values(gradOutput), scale);
      return [grad];
    },
  }),
};

const withGrad: TimedMethod = {
  input: 'classes',
  operands: forward.operands,
  cost: (workload) => ({ bytes: gatheredBytes(workload) + inputBytes(workload), flops: 0 }),
  run(k, [input, target]) {
    const { loss, grad } = k.nllLossWithGrad(input, target, { axis: 1 });
    return [loss, grad];
  },
  tfjs: ({ tf, mean, total, atLabels, oneHot }, workload) => ({
    gathered: (x, target) => [
      tf.neg(mean(atLabels(x, target))),
      tf.div(oneHot(target, workload.shape), -positionsOf(workload)),
    ],
    masked(x, target) {
      const grad = tf.div(oneHot(target, workload.shape), -positionsOf(workload));
      return [total(tf.mul(x, grad)), grad];
    },
  }),
  jaxJs: ({ mean, atLabels, oneHot }, workload) => ({
    'closed form': (x, target) => [
      mean(atLabels(x, target.ref)).neg(),
      oneHot(target, workload.shape).div(-positionsOf(workload)),
    ],
  }),
  numpyTs: ({ np, scalar, values, setAtLabels, sumAtLabels }, workload) => ({
    loop(x, target) {
      const grad = np.zeros(workload.shape, 'float32');
      const scale = -1 / positionsOf(workload);
      setAtLabels(values(grad), target, workload.shape, Float32Array.of(1), scale);
      return [scalar(sumAtLabels(values(x), target, workload.shape) * scale), grad];
    },
  }),
};

/** Two calls of ours, which a compiler can fuse into one. */
const throughLogSoftmax: TimedMethod = {
  variants: ['mean', 'none', 'sum'],
  input: 'classes',
  operands: backwardOperands,
  cost: (workload) => passesWithLabels(workload, 4),
  run: (k, operands, workload) => [
    k.logSoftmaxBackward(runBackward(k, operands, workload)[0]!, operands[1], { axis: 1 }),
  ],
};

const SHAPES: Record<BackendName, number[][]> = {
  cuda: [
    [4_000_000, 2],
    [1_000_000, 13],
    [1_000_000, 30],
    [500_000, 101],
    [100_000, 1000],
    [4, 19, 512, 1024],
  ],
  webgpu: [
    [2_000_000, 13],
    [1_000_000, 30],
    [40_000, 1000],
  ],
  cpu: [
    [1_000_000, 3],
    [1_000_000, 30],
    [20_000, 1000],
  ],
  wasm: [
    [500_000, 3],
    [100_000, 30],
    [4000, 1000],
  ],
};

/** The grid on which PyTorch's developers timed their own kernel. With one class count, it is no headline. */
const THIRTY_CLASSES = ['nllLossBackward', 'nllLossBackward+logSoftmaxBackward'].flatMap((method) =>
  ['none', 'sum', 'mean'].flatMap((reduction) =>
    [100_000, 500_000, 1_000_000].flatMap((rows) =>
      workloads('NLL’s backward at 30 classes', `${method}:${reduction}`, 'float32', [rows, 30]),
    ),
  ),
);

export const nllLoss: TimedOp = {
  name: 'nllLoss',
  headline: HEADLINE,
  methods: {
    nllLoss: forward,
    nllLossBackward: backward,
    nllLossWithGrad: withGrad,
    'nllLossBackward+logSoftmaxBackward': throughLogSoftmax,
  },
  workloads: (backend) => [
    ...['nllLoss:mean', 'nllLossBackward:mean', 'nllLossWithGrad'].flatMap((name) =>
      workloads(HEADLINE, name, 'float32', ...SHAPES[backend]),
    ),
    ...workloads(
      HEADLINE,
      'nllLossBackward:countingMean',
      'float32',
      SHAPES[backend].find(([, classes]) => classes === 30)!,
    ),
    ...(backend === 'cuda' ? THIRTY_CLASSES : []),
    ...(backend === 'cpu' ? THIRTY_CLASSES.filter(({ shape }) => shape[0] === 1_000_000) : []),
    ...workloads(SMALL_CALLS, 'nllLoss:mean', 'float32', [32, 10]),
  ],
};
