import { BYTES_PER_ELEMENT, computeDtype, type CrossEntropyPlan } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import type { Gpu } from '../gpu.js';
import { classLabels, fixedDivisor, labelDivisor, writeLabels, writeReduction } from './loss.js';
import { launchRows, scheduleRows, writeRowLayout } from './rows.js';

const KERNELS = {
  labels: { long: 'crossEntropyLong', tiled: 'crossEntropyTiled' },
  smoothed: { long: 'crossEntropySmoothedLong', tiled: 'crossEntropySmoothedTiled' },
  dense: { long: 'crossEntropyDenseLong', tiled: 'crossEntropyDenseTiled' },
};

export function crossEntropy(gpu: Gpu, plan: CrossEntropyPlan<Pointer>): void {
  const { dtype, probabilities, labelSmoothing } = plan;
  const labels = classLabels(plan, plan.labels);
  const divisor = probabilities ? fixedDivisor(plan, labels.count) : labelDivisor(gpu, plan, labels);
  const extraBytes = probabilities ? BYTES_PER_ELEMENT[computeDtype(dtype)] : 0;
  const schedule = scheduleRows(gpu, plan, { bytes: BYTES_PER_ELEMENT[dtype], extraBytes });
  const { long, tiled } = probabilities
    ? KERNELS.dense
    : labelSmoothing > 0
      ? KERNELS.smoothed
      : KERNELS.labels;
  const parameters = writeRowLayout(
    gpu.prepare('cross-entropy', schedule.isLong ? long : tiled, dtype),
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
