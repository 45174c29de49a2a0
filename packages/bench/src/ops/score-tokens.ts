import { passesWithLabels } from '../cost.js';
import { labels, uniform } from '../operands.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';
import { TOKEN_GROUP, TOKEN_SHAPES } from '../tokens.js';
import { type Workload, workloads } from '../workload.js';

const topOf = ({ variant }: Workload): number => (variant === 'top5' ? 5 : 0);

const forward: TimedMethod = {
  variants: ['plain', 'top5'],
  input: 'rows',
  operands: (workload) => [uniform(workload), labels(workload)],
  cost: (workload) => passesWithLabels(workload, 1),
  run(k, [logits, target], workload) {
    const { logProb, rank, entropy, topLogProbs } = k.scoreTokens(logits, target, { top: topOf(workload) });
    return [logProb, rank, entropy, topLogProbs];
  },

  tfjs: ({ tf, atLabels }, workload) => ({
    composed(x, target) {
      const peak = tf.max(x, 1, true);
      const shifted = tf.sub(x, peak);
      const exps = tf.exp(shifted);
      const sums = tf.sum(exps, 1, true);
      const picked = tf.expandDims(atLabels(x, target), 1);
      const logProbsOf = (logits: typeof x): typeof x => tf.sub(tf.sub(logits, peak), tf.log(sums));
      return [
        logProbsOf(picked),
        tf.sum(tf.cast(tf.greater(x, picked), 'float32'), 1),
        tf.sub(tf.log(sums), tf.div(tf.sum(tf.mul(exps, shifted), 1, true), sums)),
        ...(topOf(workload) ? [logProbsOf(tf.topk(x, topOf(workload)).values)] : []),
      ];
    },
  }),

  jaxJs: ({ np, nn, lax, atLabels }, workload) => ({
    composed(x, target) {
      const logProbs = nn.logSoftmax(x.ref, 1);
      const [top, indices] = topOf(workload) ? lax.topK(logProbs.ref, topOf(workload)) : [];
      indices?.dispose();
      return [
        atLabels(logProbs.ref, target.ref),
        x.ref.greater(atLabels(x, target)).astype(np.float32).sum(1),
        np.exp(logProbs.ref).mul(logProbs).sum(1).neg(),
        ...(top ? [top] : []),
      ];
    },
  }),
};

export const scoreTokens: TimedOp = {
  name: 'scoreTokens',
  methods: { scoreTokens: forward },
  workloads: (backend) =>
    ['scoreTokens:plain', 'scoreTokens:top5'].flatMap((name) =>
      workloads(TOKEN_GROUP, name, 'float32', ...TOKEN_SHAPES[backend]),
    ),
};
