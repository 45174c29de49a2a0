import { BYTES_PER_ELEMENT, computeDtype, type CrossEntropyPlan } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import type { Gpu } from '../gpu.js';
import { classLabels, fixedDivisor, labelDivisor, writeLabels, writeReduction } from './loss.js';
import { launchRows, rowKernels, scheduleRows, writeRowLayout } from './rows.js';

const LABELS = rowKernels('crossEntropy');
const SMOOTHED = rowKernels('crossEntropySmoothed');
const DENSE = rowKernels('crossEntropyDense');

export function crossEntropy(gpu: Gpu, plan: CrossEntropyPlan<Pointer>): void {
  const { dtype, probabilities, labelSmoothing } = plan;
  const labels = classLabels(plan, plan.labels);
  const divisor = probabilities ? fixedDivisor(plan, labels.count) : labelDivisor(gpu, plan, labels);
  const extraBytes = probabilities ? BYTES_PER_ELEMENT[computeDtype(dtype)] : 0;
  const schedule = scheduleRows(gpu, plan, { bytes: BYTES_PER_ELEMENT[dtype], extraBytes });
  const names = probabilities ? DENSE : labelSmoothing > 0 ? SMOOTHED : LABELS;
  const parameters = writeRowLayout(
    gpu.prepare('cross-entropy', names[schedule.kind], dtype),
    plan,
    schedule,
  );
  writeLabels(writeReduction(gpu, parameters, plan, divisor), labels)
    .typed(probabilities)
    .pointer(plan.input)
    .pointer(plan.grad)
    .pointer(plan.totalWeight)
    .real(1 - labelSmoothing)
    .real(labelSmoothing / plan.classes);
  launchRows(gpu, schedule);
}
