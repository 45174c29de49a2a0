import type { CrossEntropyPlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { inputLayout, resultLayout } from '../shader/layout.js';
import type { Gpu } from './context.js';
import softShader from './cross-entropy-soft.wgsl';
import hardShader from './cross-entropy.wgsl';
import { labelling, scanLabels, scannedDivisor } from './labels.js';
import { allocatePartials, finishLoss, reducedLoss, scaling, unreducedLoss, type Partials } from './loss.js';
import { planRows } from './row.js';

export function crossEntropy(gpu: Gpu, plan: CrossEntropyPlan<Memory>): void {
  const {
    dtype,
    classes,
    inner,
    input,
    labels,
    probabilities,
    weight,
    labelSmoothing,
    grad,
    totalWeight,
    fault,
  } = plan;
  const positions = plan.outer * inner;
  const marks = labelling(labels, classes, plan.ignoreIndex);
  const loss = reducedLoss(plan);
  let scanned: Partials | null = null;
  let summed: Partials | null = null;

  if (labels) {
    // With no classes there are no rows to run, and the scan writes each position's 0 or NaN.
    const picks = classes === 0 ? { input: null, loss: unreducedLoss(plan) } : undefined;
    scanned = scanLabels(gpu, marks, { positions, inner, weight, picks });
  }
  if (classes > 0 || !labels) {
    const isSoft = !labels || (labelSmoothing > 0 && weight !== null);
    const rows = planRows(gpu, plan, isSoft ? 2 : 1);
    const scale = scaling(plan, labels ? scannedDivisor(gpu, plan, scanned) : positions);
    summed = loss && allocatePartials(gpu, rows.groups);
    gpu.run(isSoft ? softShader : hardShader, rows, marks, scale, {
      constants: {
        input: inputLayout(dtype, rows.asQuads),
        probabilities: probabilities ? inputLayout(probabilities.dtype, rows.asQuads) : undefined,
        grad: resultLayout(dtype, rows.asQuads),
        SMOOTHED: labelSmoothing > 0 && !isSoft,
      },
      reads: { input, probabilities, weight },
      writes: { grad, loss: unreducedLoss(plan), partials: summed?.memory ?? null },
      params: { sharpness: 1 - labelSmoothing, spread: labelSmoothing / classes },
    });
  }
  const hostWeight = labels ? 0 : positions;
  finishLoss(gpu, plan, [scanned, summed], {
    hostWeight,
    loss,
    totalWeight,
    fault,
    suspects: labels,
  });
}
