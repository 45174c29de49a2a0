import type { CrossEntropyPlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { shaders, type LabelArguments } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { labelOf, scanLabels, scannedCount } from './labels.js';
import {
  allocatePartials,
  finishLoss,
  reducedLoss,
  scaleOf,
  unreducedLoss,
  type Count,
  type Partials,
} from './loss.js';
import { float32, tensor } from './operands.js';
import { planRows } from './row-reduction.js';

type Plan = CrossEntropyPlan<Memory>;

function runRows(gpu: Gpu, plan: Plan, label: LabelArguments | null, count: Count): Partials | null {
  const { dtype, classes, probabilities, weight, labelSmoothing } = plan;
  const isSoft = !label || (labelSmoothing > 0 && weight !== null);
  const { groups, asQuads, row } = planRows(gpu, plan, isSoft ? 2 : 1);
  const partials = reducedLoss(plan) && allocatePartials(gpu, groups);
  const classLoss = {
    rowReduction: { row, input: tensor(plan.input, dtype, asQuads) },
    scale: scaleOf(plan, count),
    partials: partials?.memory ?? null,
    weight: float32(weight),
    grad: tensor(plan.grad, dtype, asQuads),
    loss: unreducedLoss(plan),
    targetFactor: 1 - labelSmoothing,
    uniformShare: labelSmoothing / classes,
  };
  if (isSoft) {
    const given = probabilities && tensor(probabilities.memory, probabilities.dtype, asQuads);
    gpu.run(shaders.crossEntropySoft, groups, { classLoss, probabilities: given, label });
  } else gpu.run(shaders.crossEntropy, groups, { classLoss, label, smoothed: labelSmoothing > 0 });
  return partials;
}

export function crossEntropy(gpu: Gpu, plan: Plan): void {
  const { classes, inner, labels, weight, totalWeight, fault } = plan;
  const positions = plan.outer * inner;
  const loss = reducedLoss(plan);
  if (!labels) {
    const summed = runRows(gpu, plan, null, positions);
    return finishLoss(gpu, plan, [summed], { hostWeight: positions, loss, totalWeight });
  }
  const label = labelOf(labels, classes, plan.ignoreIndex);
  // With no classes there are no rows to run, and the scan writes each position's 0 or NaN.
  const hasRows = classes > 0;
  const scan = { label, positions, inner, weight, unreducedLoss: hasRows ? null : unreducedLoss(plan) };
  const scanned = scanLabels(gpu, scan);
  const summed = hasRows ? runRows(gpu, plan, label, scannedCount(gpu, plan, scanned)) : null;
  finishLoss(gpu, plan, [scanned, summed], { loss, totalWeight, fault, suspects: labels });
}
