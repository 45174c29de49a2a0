import { inputBytes } from '../cost.js';
import { uniform } from '../operands.js';
import { kernelOf, processWorkloads } from '../processes.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';

const withGrad: TimedMethod = {
  input: 'points',
  operands: (workload) => [uniform({ ...workload, shape: workload.shape.slice(0, 2) }), uniform(workload)],
  // A factor and an inverse.
  cost: (workload) => ({ bytes: inputBytes(workload), flops: workload.shape[0]! * workload.shape[1]! ** 3 }),
  run(k, [values, points], workload) {
    const step = k.gaussianProcessLossWithGrad(values, points, kernelOf(workload), { noise: 0.1 });
    return [step.loss, step.grad, step.gradKernel, step.gradNoise];
  },
};

export const gaussianProcessLoss: TimedOp = {
  name: 'gaussianProcessLoss',
  methods: { gaussianProcessLossWithGrad: withGrad },
  workloads: (backend) => processWorkloads('gaussianProcessLossWithGrad', backend),
};
