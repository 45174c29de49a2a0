import { passes } from '../cost.js';
import { uniform } from '../operands.js';
import { ELEMENTWISE_SHAPES } from '../shapes.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';
import { SMALL_CALLS, sizeOf, workloads } from '../workload.js';

const HEADLINE = 'Gaussian NLL';

/** The variance of the `number` variant. */
const FIXED_VARIANCE = 0.05;
const EPS = 1e-6;

const withGrad: TimedMethod = {
  variants: ['tensor', 'number', 'logVariance'],
  input: 'elements',
  operands: (workload) => [
    uniform(workload),
    uniform(workload),
    ...(workload.variant === 'number' ? [] : [uniform(workload, 0.1, 1.1)]),
  ],
  cost: (workload) => passes(workload, workload.variant === 'number' ? 3 : 5),
  run(k, [mean, target, variance], { variant }) {
    const { loss, grad, gradVariance } =
      variant === 'number'
        ? k.gaussianNllLossWithGrad(mean, target, FIXED_VARIANCE)
        : k.gaussianNllLossWithGrad(
            mean,
            target,
            variance,
            variant === 'logVariance' ? { logVariance: true } : undefined,
          );
    return [loss, grad, gradVariance];
  },

  tfjs: ({ tf, mean }, { variant }) => ({
    'closed form'(x, target, variance) {
      const isLog = variant === 'logVariance';
      const v =
        variant === 'number'
          ? tf.scalar(FIXED_VARIANCE)
          : isLog
            ? tf.exp(variance)
            : tf.maximum(variance, EPS);
      const difference = tf.sub(x, target);
      const slope = tf.div(difference, v);
      const squares = tf.mul(slope, difference);
      const loss = tf.mul(tf.add(mean(isLog ? variance : tf.log(v)), mean(squares)), 0.5);
      const grad = tf.div(slope, x.size);
      if (variant === 'number') return [loss, grad];
      return [loss, grad, tf.div(tf.sub(1, squares), isLog ? 2 * x.size : tf.mul(v, 2 * x.size))];
    },
  }),

  jaxJs: ({ np, mean }, { variant, shape }) => ({
    'closed form'(x, target, variance) {
      const size = sizeOf(shape);
      const isLog = variant === 'logVariance';
      const v =
        variant === 'number'
          ? np.array(FIXED_VARIANCE)
          : isLog
            ? np.exp(variance.ref)
            : np.maximum(variance, EPS);
      const difference = x.sub(target);
      const slope = difference.ref.div(v.ref);
      const squares = slope.ref.mul(difference);
      const gradVariance =
        variant === 'number'
          ? []
          : [
              squares.ref
                .neg()
                .add(1)
                .div(isLog ? 2 * size : v.ref.mul(2 * size)),
            ];
      return [mean((isLog ? variance : np.log(v)).add(squares)).mul(0.5), slope.div(size), ...gradVariance];
    },
  }),

  numpyTs: ({ np, temporary, scalar, total }, { variant }) => ({
    'closed form'(x, target, variance) {
      const { size } = x;
      const difference = temporary(x.subtract(target));
      if (variant === 'number') {
        const squares = total(temporary(difference.multiply(difference))) / size / FIXED_VARIANCE;
        return [
          scalar((Math.log(FIXED_VARIANCE) + squares) / 2),
          difference.multiply(1 / (size * FIXED_VARIANCE)),
        ];
      }
      const isLog = variant === 'logVariance';
      const v = temporary(isLog ? np.exp(variance) : np.maximum(variance, EPS));
      const slope = temporary(difference.divide(v));
      const squares = temporary(slope.multiply(difference));
      const loss = (total(isLog ? variance : temporary(np.log(v))) + total(squares)) / (2 * size);
      const excess = temporary(squares.subtract(1));
      return [
        scalar(loss),
        slope.multiply(1 / size),
        (isLog ? excess : temporary(excess.divide(v))).multiply(-0.5 / size),
      ];
    },
  }),
};

export const gaussianNllLoss: TimedOp = {
  name: 'gaussianNllLoss',
  headline: HEADLINE,
  methods: { gaussianNllLossWithGrad: withGrad },
  workloads(backend) {
    const [flat, odd, image] = ELEMENTWISE_SHAPES[backend] as [number[], number[], number[]];
    return [
      ...workloads(HEADLINE, 'gaussianNllLossWithGrad:tensor', 'float32', flat, image),
      ...workloads(HEADLINE, 'gaussianNllLossWithGrad:number', 'float32', flat),
      ...workloads(HEADLINE, 'gaussianNllLossWithGrad:logVariance', 'float32', odd),
      ...workloads(SMALL_CALLS, 'gaussianNllLossWithGrad:tensor', 'float32', [320]),
    ];
  },
};
