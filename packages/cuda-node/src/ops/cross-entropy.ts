import { BYTES_PER_ELEMENT, computeDtype, type CrossEntropyPlan, divisorOf } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { classLabels, labelDivisor } from './labels.js';
import { adjustmentArguments } from './logit-scale.js';
import { reductionArguments, tensorOrAbsent } from './loss.js';
import { launchRows, rowKernels, scheduleRows } from './row-reduction.js';

const PLAIN = {
  labels: rowKernels('crossEntropy'),
  smoothed: rowKernels('crossEntropySmoothed'),
  dense: rowKernels('crossEntropyDense'),
};
const ADJUSTED = {
  labels: rowKernels('adjusted'),
  smoothed: rowKernels('adjustedSmoothed'),
  dense: rowKernels('adjustedDense'),
};

export function crossEntropy(gpu: Gpu, plan: CrossEntropyPlan<Pointer>): void {
  const { dtype, probabilities, labelSmoothing } = plan;
  const labels = classLabels(plan, plan.labels);
  const divisor = probabilities ? divisorOf(plan, labels.count) : labelDivisor(gpu, plan, labels);
  const target = probabilities ? 'dense' : labelSmoothing > 0 ? 'smoothed' : 'labels';
  const family = (plan.adjustments ? ADJUSTED : PLAIN)[target];
  const schedule = scheduleRows(gpu, plan, {
    bytes: BYTES_PER_ELEMENT[dtype],
    extraBytes: probabilities ? BYTES_PER_ELEMENT[computeDtype(dtype)] : 0,
    hasSoftTargets: target !== 'labels',
  });
  launchRows(gpu, family[schedule.kind], dtype, schedule, {
    layout: schedule.layout,
    reduction: reductionArguments(gpu, plan, divisor),
    labels,
    adjustments: adjustmentArguments(plan.adjustments),
    probabilities: tensorOrAbsent(probabilities),
    input: plan.input,
    grad: plan.grad,
    totalWeight: plan.totalWeight,
    targetShare: 1 - labelSmoothing,
    uniformShare: labelSmoothing / plan.classes,
  });
}
