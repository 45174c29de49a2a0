import type { CrossEntropyPlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { shaders, type LabelArguments } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { labelOf, scanLabels, scannedCount } from './labels.js';
import { logitScaleOf } from './logit-scale.js';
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

/** Where some rows' terms and records lie among those of a whole loss. */
interface Placement {
  firstTerm: number;
  firstPartial: number;
  /** Gives room for that many more records, or `null` if none are wanted. */
  reserve(groups: number): Memory | null;
}

/** Sets the rows' gradient and unreduced losses, and leaves the records of their sums. */
export function runRows(
  gpu: Gpu,
  plan: Plan,
  label: LabelArguments | null,
  count: Count,
  placement: Placement,
): void {
  const { dtype, classes, probabilities, weight, labelSmoothing, adjustments } = plan;
  const isSoft = !label || Boolean(adjustments) || (labelSmoothing > 0 && weight !== null);
  const { groups, asQuads, row } = planRows(gpu, plan, isSoft ? 2 : 1);
  const classLoss = {
    rowReduction: {
      row,
      input: tensor(plan.input, dtype, asQuads),
      logitScale: adjustments ? logitScaleOf(adjustments) : null,
      teacher: null,
    },
    scale: scaleOf(plan, count),
    firstTerm: placement.firstTerm,
    firstPartial: placement.firstPartial,
    partials: placement.reserve(groups),
    weight: float32(weight),
    grad: tensor(plan.grad, dtype, asQuads),
    loss: unreducedLoss(plan),
    targetFactor: 1 - labelSmoothing,
    uniformShare: labelSmoothing / classes,
  };
  if (isSoft) {
    const given = probabilities && tensor(probabilities.memory, probabilities.dtype, asQuads);
    const { zLoss = 0, gamma = 0 } = adjustments ?? {};
    gpu.run(shaders.crossEntropySoft, groups, { classLoss, probabilities: given, label, zLoss, gamma });
  } else gpu.run(shaders.crossEntropy, groups, { classLoss, label, smoothed: labelSmoothing > 0 });
}

function runAllRows(gpu: Gpu, plan: Plan, label: LabelArguments | null, count: Count): Partials | null {
  let partials: Partials | null = null;
  const reserve = (groups: number): Memory | null => {
    partials = reducedLoss(plan) && allocatePartials(gpu, groups);
    return partials?.memory ?? null;
  };
  runRows(gpu, plan, label, count, { firstTerm: 0, firstPartial: 0, reserve });
  return partials;
}

export function crossEntropy(gpu: Gpu, plan: Plan): void {
  const { classes, inner, labels, weight, totalWeight, fault } = plan;
  const positions = plan.outer * inner;
  const loss = reducedLoss(plan);
  if (!labels) {
    const summed = runAllRows(gpu, plan, null, positions);
    return finishLoss(gpu, plan, [summed], { hostWeight: positions, loss, totalWeight });
  }
  const label = labelOf(labels, classes, plan.ignoreIndex);
  // With no classes there are no rows to run, and the scan writes each position's 0 or NaN.
  const hasRows = classes > 0;
  const scan = { label, positions, inner, weight, unreducedLoss: hasRows ? null : unreducedLoss(plan) };
  const scanned = scanLabels(gpu, scan);
  const summed = hasRows ? runAllRows(gpu, plan, label, scannedCount(gpu, plan, scanned)) : null;
  finishLoss(gpu, plan, [scanned, summed], { loss, totalWeight, fault, suspects: labels });
}
