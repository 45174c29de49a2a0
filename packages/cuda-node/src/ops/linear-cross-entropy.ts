import type { LinearCrossEntropyPlan, Scratch } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import type { LinearLoss } from '../generated/arguments.js';
import { adjustmentArguments } from './logit-scale.js';
import { classLabels, labelDivisor } from './labels.js';
import { launchChunks } from './linear-cross-entropy-chunks.js';
import { launchFused, scheduleFused } from './linear-cross-entropy-fused.js';
import { reductionArguments } from './loss.js';

export function linearCrossEntropy(
  gpu: Gpu,
  plan: LinearCrossEntropyPlan<Pointer>,
  scratch: Scratch<Pointer>,
): void {
  const { rows, classes, ignoreIndex, weight, labelSmoothing } = plan;
  const labels = classLabels({ outer: rows, classes, inner: 1, ignoreIndex, weight }, plan.labels);
  const wantsGrad = plan.grad !== null || plan.gradProjection !== null || plan.gradBias !== null;
  const loss: LinearLoss = {
    reduction: reductionArguments(gpu, plan, labelDivisor(gpu, plan, labels, wantsGrad)),
    labels,
    adjustments: adjustmentArguments(plan.adjustments),
    totalWeight: plan.totalWeight,
    targetShare: 1 - labelSmoothing,
    uniformShare: labelSmoothing / classes,
    wantsGrad,
  };
  const schedule = scheduleFused(gpu, plan);
  if (schedule) launchFused(gpu, plan, loss, schedule, scratch);
  else launchChunks(gpu, plan, loss, scratch);
}
