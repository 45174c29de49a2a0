import { modelOf, seriesCost, seriesOperands, seriesWorkloads } from '../series.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';

const method: TimedMethod = {
  input: 'series',
  operands: seriesOperands,
  cost: (workload) => seriesCost(workload, 2, true),
  run(k, operands) {
    const { mean, covariance, forecastMean, forecastCovariance } = k.kalmanFilter(
      operands[0],
      modelOf(operands),
    );
    return [mean, covariance, forecastMean, forecastCovariance];
  },
};

export const kalmanFilter: TimedOp = {
  name: 'kalmanFilter',
  methods: { kalmanFilter: method },
  workloads: (backend) => seriesWorkloads('kalmanFilter', backend).slice(0, 1),
};
