import type { NllLossPlan } from '@loglik/core/backend';
import { THREADS } from '../shader/launch.js';
import { isRagged, type Memory } from '../device/memory.js';
import { resultLayout } from '../shader/layout.js';
import { loopingGroups, type Gpu } from './context.js';
import { labelling, scanLabels } from './labels.js';
import { dividesByCount, finishLoss, reducedLoss, scaling, unreducedLoss } from './loss.js';
import gradientShader from './nll-loss.wgsl';

export function nllLoss(gpu: Gpu, plan: NllLossPlan<Memory>): void {
  const { dtype, outer, classes, inner, labels, weight, grad, fault } = plan;
  const marks = labelling(labels, classes, plan.ignoreIndex);
  const picks = { input: plan.input && { memory: plan.input, dtype }, loss: unreducedLoss(plan) };
  const scanned = scanLabels(gpu, marks, { positions: outer * inner, inner, weight, picks });
  const totalWeight = plan.totalWeight ?? (grad && dividesByCount(plan) ? gpu.scratch(4) : null);
  finishLoss(gpu, plan, {
    partials: [scanned],
    loss: reducedLoss(plan),
    totalWeight,
    fault,
    suspects: labels,
  });
  if (!grad) return;

  const size = outer * classes * inner;
  const groups = loopingGroups(size, 4 * THREADS, gpu.tuning.maxGroups);
  gpu.run(gradientShader, { groups }, marks, scaling(plan, totalWeight), {
    constants: {
      grad: resultLayout(dtype, size % 4 === 0 || !isRagged(grad)),
      LONG_ROWS: inner === 1 && classes >= 3,
    },
    reads: { weight },
    writes: { grad },
    params: { size, positions: outer * inner, inner },
  });
}
