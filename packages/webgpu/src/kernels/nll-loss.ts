import type { NllLossPlan } from '@loglik/core/backend';
import type { Launch } from '../shader/launch.js';
import { isRagged, type Memory } from '../device/memory.js';
import { resultLayout } from '../shader/layout.js';
import type { Gpu } from './context.js';
import { labelling, scanAndFinish } from './labels.js';
import { dividesByCount, flatGroups, laterRows, reducedLoss, scaling, unreducedLoss } from './loss.js';
import planesShader from './nll-loss-planes.wgsl';
import rowsShader from './nll-loss.wgsl';
import { planRows } from './row.js';

type Plan = NllLossPlan<Memory>;

function writeRows(gpu: Gpu, { dtype, outer, classes }: Plan, grad: Memory, ...parts: Launch[]): void {
  const size = outer * classes;
  const grid = {
    groups: flatGroups(gpu, size),
    constants: {
      grad: resultLayout(dtype, size % 4 === 0 || !isRagged(grad)),
      LATER_ROWS: laterRows(classes),
    },
    params: { size, positions: outer },
  };
  gpu.run(rowsShader, grid, ...parts);
}

function writePlanes(gpu: Gpu, plan: Plan, ...parts: Launch[]): void {
  gpu.run(
    planesShader,
    planRows(gpu, plan, 1),
    { constants: { grad: resultLayout(plan.dtype, false) } },
    ...parts,
  );
}

export function nllLoss(gpu: Gpu, plan: Plan): void {
  const { dtype, outer, classes, inner, labels, weight, grad, fault } = plan;
  const marks = labelling(labels, classes, plan.ignoreIndex);
  const picks = { input: plan.input && { memory: plan.input, dtype }, loss: unreducedLoss(plan) };
  const totalWeight = plan.totalWeight ?? (grad && dividesByCount(plan) ? gpu.scratch(4) : null);
  const scan = { positions: outer * inner, inner, weight, picks };
  scanAndFinish(gpu, plan, marks, scan, { loss: reducedLoss(plan), totalWeight, fault, suspects: labels });
  if (!grad || outer * classes * inner === 0) return;

  const parts = [marks, scaling(plan, totalWeight), { reads: { weight }, writes: { grad } }];
  if (inner === 1) writeRows(gpu, plan, grad, ...parts);
  else writePlanes(gpu, plan, ...parts);
}
