import type { FocalLossPlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { THREADS } from '../shader/launch.js';
import { inputLayout } from '../shader/layout.js';
import type { Gpu } from './context.js';
import denseShader from './focal-loss-dense.wgsl';
import labelledShader from './focal-loss.wgsl';
import { labelling, scanLabels, scannedDivisor } from './labels.js';
import {
  dividesByCount,
  finishLoss,
  flatGroups,
  laterRows,
  movesQuads,
  reducedLoss,
  runFlatLoss,
} from './loss.js';

export function focalLoss(gpu: Gpu, plan: FocalLossPlan<Memory>): void {
  const { rows, columns, numClasses, labels, targets, gamma, labelSmoothing, fault } = plan;
  const size = rows * columns;
  const marks = labelling(labels, numClasses, plan.ignoreIndex, plan.backgroundIndex);
  const scanned =
    labels && (dividesByCount(plan) || size === 0)
      ? scanLabels(gpu, marks, { positions: rows, unitWeight: numClasses })
      : null;
  const count = labels ? scannedDivisor(gpu, plan, scanned) : size;
  const asQuads = movesQuads(plan, size, targets);
  const step = 4 * THREADS * flatGroups(gpu, size);
  const shader = labels ? labelledShader : denseShader;
  const summed = runFlatLoss(gpu, shader, plan, { size, count, asQuads }, marks, {
    constants: {
      targets: targets ? inputLayout(targets.dtype, asQuads) : undefined,
      SQUARED: gamma === 2,
      LATER_ROWS: labels ? laterRows(columns) : 0,
    },
    reads: { targets },
    params: {
      rows,
      columns,
      rowStep: Math.floor(step / columns),
      columnStep: step % columns,
      gamma,
      hasZeroWeight: plan.positiveWeight * plan.negativeWeight === 0,
      positiveWeight: plan.positiveWeight,
      negativeWeight: plan.negativeWeight,
      sharpness: 1 - labelSmoothing,
      spread: labelSmoothing / 2,
    },
  });
  finishLoss(gpu, plan, [scanned, summed], {
    count: labels ? undefined : size,
    loss: reducedLoss(plan),
    fault,
    suspects: labels,
  });
}
