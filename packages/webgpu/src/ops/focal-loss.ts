import { dividesByCount, type FocalLossPlan, type Typed } from '@loglik/core/backend';
import { THREADS } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders, type FocalArguments } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { planElementwise, type ElementwiseLaunch } from './elementwise-operands.js';
import { labelOf, scanLabels, scannedCount } from './labels.js';
import { finishLoss, reducedLoss } from './loss.js';
import { tensor } from './operands.js';

type Plan = FocalLossPlan<Memory>;

/** Up to here, gamma times the absolute error of `log` is small beside a float32's rounding of the rest. */
const STEEP_GAMMA = 8;
const GREATEST_GAMMA = 2 ** 100;

function focalOf(plan: Plan, { elementwiseOperands }: ElementwiseLaunch): FocalArguments {
  const { gamma, positiveWeight, negativeWeight, labelSmoothing } = plan;
  return {
    elementwiseOperands,
    focus: gamma === 2 ? 'squared' : gamma > STEEP_GAMMA ? 'steep' : 'power',
    gamma: Math.min(gamma, GREATEST_GAMMA),
    logGamma: Math.log(gamma),
    positiveWeight,
    negativeWeight,
    targetFactor: 1 - labelSmoothing,
    uniformShare: labelSmoothing / 2,
  };
}

function withTargets(gpu: Gpu, plan: Plan, { memory, dtype }: Typed<Memory>): void {
  const size = plan.rows * plan.columns;
  const launch = planElementwise(gpu, plan, size, size, [memory]);
  const targets = tensor(memory, dtype, launch.asQuads);
  gpu.run(shaders.focalLossDense, launch.groups, { focal: focalOf(plan, launch), targets });
  finishLoss(gpu, plan, [launch.partials], { count: size, loss: reducedLoss(plan) });
}

function withLabels(gpu: Gpu, plan: Plan, labels: Typed<Memory>): void {
  const { rows, columns, numClasses, fault } = plan;
  const size = rows * columns;
  const label = labelOf(labels, numClasses, plan.ignoreIndex, plan.backgroundIndex);
  const scans = dividesByCount(plan) || size === 0;
  const scanned = scans ? scanLabels(gpu, { label, positions: rows, unitWeight: numClasses }) : null;
  const launch = planElementwise(gpu, plan, size, scannedCount(gpu, plan, scanned), [], gpu.tuning.maxGroups);
  const step = 4 * THREADS * launch.groups;
  gpu.run(shaders.focalLoss, launch.groups, {
    focal: focalOf(plan, launch),
    label,
    laterRows: columns % 4 === 0 ? 0 : columns > 1 ? 1 : 3,
    rows,
    columns,
    rowStep: Math.floor(step / columns),
    columnStep: step % columns,
    hasZeroWeight: plan.positiveWeight * plan.negativeWeight === 0,
  });
  finishLoss(gpu, plan, [scanned, launch.partials], { loss: reducedLoss(plan), fault, suspects: labels });
}

export function focalLoss(gpu: Gpu, plan: Plan): void {
  if (plan.labels) withLabels(gpu, plan, plan.labels);
  else withTargets(gpu, plan, plan.targets!);
}
