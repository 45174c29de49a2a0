import { passes } from '../cost.js';
import { uniform } from '../operands.js';
import { kernelOf, processWorkloads } from '../processes.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';

const forward: TimedMethod = {
  input: 'points',
  operands: (workload) => [uniform(workload), uniform(workload)],
  cost: (workload) => ({
    ...passes({ ...workload, shape: workload.shape.with(2, workload.shape[1]!) }, 1),
    isFill: true,
  }),
  run: (k, [a, b], workload) => [k.kernelMatrix(a, b, kernelOf(workload))],
};

export const kernelMatrix: TimedOp = {
  name: 'kernelMatrix',
  methods: { kernelMatrix: forward },
  workloads: (backend) => processWorkloads('kernelMatrix', backend),
};
