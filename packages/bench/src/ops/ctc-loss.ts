import type { TimedMethod, TimedOp } from '../timed-op.js';
import { blankOf, transcriptCost, transcriptOperands, transcriptWorkloads } from '../transcripts.js';

const withGrad: TimedMethod = {
  input: 'utterances',
  operands: transcriptOperands,
  cost: (workload) => transcriptCost(workload, 2),
  run(k, [logits, target], workload) {
    const { loss, grad } = k.ctcLossWithGrad(logits, target, { blank: blankOf(workload) });
    return [loss, grad];
  },
};

export const ctcLoss: TimedOp = {
  name: 'ctcLoss',
  methods: { ctcLossWithGrad: withGrad },
  workloads: (backend) => transcriptWorkloads('ctcLossWithGrad', backend),
};
