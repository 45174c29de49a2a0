import { modelOf, seriesCost, seriesOperands, seriesWorkloads } from '../series.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';

const method: TimedMethod = {
  input: 'series',
  operands: seriesOperands,
  cost: (workload) => seriesCost(workload, 6, true),
  run(k, operands) {
    const { mean, covariance } = k.kalmanSmoother(operands[0], modelOf(operands));
    return [mean, covariance];
  },
};

export const kalmanSmoother: TimedOp = {
  name: 'kalmanSmoother',
  methods: { kalmanSmoother: method },
  workloads: (backend) => seriesWorkloads('kalmanSmoother', backend).slice(0, 1),
};
