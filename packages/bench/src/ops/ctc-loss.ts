import type { TimedMethod, TimedOp } from '../timed-op.js';
import { blankOf, transcriptCost, transcriptOperands, transcriptWorkloads } from '../transcripts.js';

/** Stands for no path, where an infinity would give autodiff NaN. */
const NEVER = -1e30;

const withGrad: TimedMethod = {
  input: 'utterances',
  operands: transcriptOperands,
  cost: (workload) => transcriptCost(workload, 2),
  run(k, [logits, target], workload) {
    const { loss, grad } = k.ctcLossWithGrad(logits, target, { blank: blankOf(workload) });
    return [loss, grad];
  },

  tfjs: ({ tf, differentiate }, workload) => ({
    autodiff: (logits, target) =>
      differentiate((x) => {
        const [batch, , classes, length] = workload.shape as [number, number, number, number];
        // Each label follows a blank, and one more blank ends the transcript.
        const blanks = tf.fill([batch, length], blankOf(workload), 'int32');
        const states = tf.pad(
          tf.reshape(tf.stack([blanks, target], 2), [batch, -1]),
          [
            [0, 0],
            [0, 1],
          ],
          blankOf(workload),
        );
        const earlier = (weights: typeof x, by: number, edge = NEVER): typeof x =>
          tf.slice(
            tf.pad(
              weights,
              [
                [0, 0],
                [by, 0],
              ],
              edge,
            ),
            0,
            weights.shape,
          );
        const toll = tf.mul(tf.cast(tf.equal(states, earlier(states, 2, 0)), 'float32'), NEVER);
        const emissions = tf.matMul(
          tf.logSoftmax(x),
          tf.cast(tf.oneHot(states, classes), 'float32'),
          false,
          true,
        );
        let weights: typeof x = tf.pad(
          tf.zeros([batch, 1]),
          [
            [0, 0],
            [0, 2 * length],
          ],
          NEVER,
        );
        for (const emission of tf.unstack(emissions, 1))
          weights = tf.add(
            tf.logSumExp(tf.stack([weights, earlier(weights, 1), tf.add(earlier(weights, 2), toll)], 2), 2),
            emission,
          );
        return tf.div(tf.mean(tf.logSumExp(tf.slice(weights, [0, 2 * length - 1]), 1)), -length);
      }, logits),
  }),
};

export const ctcLoss: TimedOp = {
  name: 'ctcLoss',
  methods: { ctcLossWithGrad: withGrad },
  workloads: (backend) => transcriptWorkloads('ctcLossWithGrad', backend),
};
