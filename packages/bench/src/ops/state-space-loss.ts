import { modelOf, seriesCost, seriesOperands, seriesWorkloads } from '../series.js';
import type { TimedMethod, TimedOp } from '../timed-op.js';

const method: TimedMethod = {
  input: 'series',
  operands: seriesOperands,
  cost: (workload) => seriesCost(workload, 5, false),
  run(k, operands) {
    const step = k.stateSpaceLossWithGrad(operands[0], modelOf(operands));
    return [
      step.loss,
      step.grad,
      step.gradTransition,
      step.gradProcessNoise,
      step.gradObservation,
      step.gradObservationNoise,
      step.gradInitialMean,
      step.gradInitialCovariance,
    ];
  },
};

export const stateSpaceLoss: TimedOp = {
  name: 'stateSpaceLoss',
  methods: { stateSpaceLossWithGrad: method },
  workloads: (backend) => seriesWorkloads('stateSpaceLossWithGrad', backend),
};
