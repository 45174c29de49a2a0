import type { NllLossPlan } from '@loglik/core/backend';
import { THREADS } from '../device/launcher.js';
import { isRagged, type Memory } from '../device/memory.js';
import { tensorLayout } from '../shader/layout.js';
import { loopingGroups, type Gpu } from './context.js';
import { labelParams, scanLabels } from './labels.js';
import { dividesByCount, finishLoss, reducedLoss, scaling, unreducedLoss } from './loss.js';
import gradientShader from './nll-loss.wgsl';

export function nllLoss(gpu: Gpu, plan: NllLossPlan<Memory>): void {
  const { dtype, outer, classes, inner, labels, weight, grad, fault } = plan;
  const params = { ...labelParams(classes, plan.ignoreIndex), inner };
  const picks = { input: plan.input && { memory: plan.input, dtype }, loss: unreducedLoss(plan) };
  const scanned = scanLabels(gpu, { positions: outer * inner, labels, weight, params, picks });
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
  const scale = scaling(plan, totalWeight);
  gpu.run(gradientShader, {
    groups: loopingGroups(size, 4 * THREADS, gpu.tuning.maxGroups),
    constants: {
      ...tensorLayout(size % 4 === 0 || !isRagged(grad), {}, { grad: dtype }),
      LONG_ROWS: inner === 1 && classes >= 3,
    },
    reads: { ...scale.reads, labels, weight },
    writes: { grad },
    params: { ...scale.params, ...params, size, positions: outer * inner },
  });
}
