import type { TimedMethod, TimedOp } from '../timed-op.js';
import { blankOf, transcriptCost, transcriptOperands, transcriptWorkloads } from '../transcripts.js';

const forward: TimedMethod = {
  input: 'utterances',
  operands: transcriptOperands,
  cost: (workload) => transcriptCost(workload, 1),
  run(k, [logits, target], workload) {
    const { logProb, path } = k.ctcAlign(logits, target, { blank: blankOf(workload) });
    return [logProb, path];
  },
};

export const ctcAlign: TimedOp = {
  name: 'ctcAlign',
  methods: { ctcAlign: forward },
  workloads: (backend) => transcriptWorkloads('ctcAlign', backend),
};
