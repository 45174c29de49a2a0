import type { FocalLossPlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import type { Gpu } from './context.js';
import shader from './focal-loss.wgsl';
import { labelParams, scanLabels, scannedDivisor } from './labels.js';
import { dividesByCount, finishLoss, reducedLoss, runFlatLoss } from './loss.js';

export function focalLoss(gpu: Gpu, plan: FocalLossPlan<Memory>): void {
  const { rows, columns, numClasses, labels, targets, gamma, labelSmoothing, fault } = plan;
  const size = rows * columns;
  const params = { ...labelParams(numClasses, plan.ignoreIndex, plan.backgroundIndex), inner: 1 };
  const scanned =
    labels && (dividesByCount(plan) || size === 0)
      ? scanLabels(gpu, { positions: rows, labels, unitWeight: numClasses, params })
      : null;
  const summed = runFlatLoss(gpu, shader, plan, {
    size,
    count: labels ? scannedDivisor(gpu, plan, scanned) : size,
    inputs: { targets },
    constants: {
      SQUARED: gamma === 2,
      ROWS_IN_QUAD: !labels || columns % 4 === 0 ? 1 : columns > 1 ? 2 : 4,
    },
    reads: { labels },
    params: {
      ...params,
      rows,
      columns,
      gamma,
      positiveWeight: plan.positiveWeight,
      negativeWeight: plan.negativeWeight,
      sharpness: 1 - labelSmoothing,
      spread: labelSmoothing / 2,
    },
  });
  finishLoss(gpu, plan, {
    partials: [scanned, summed],
    count: labels ? undefined : size,
    loss: reducedLoss(plan),
    fault,
    suspects: labels,
  });
}
