import type { LinearCrossEntropyPlan } from '@loglik/core/backend';
import { ceilDiv, powerOfTwoAbove } from '../arithmetic.js';
import { THREADS } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders, type LabelArguments } from '../generated/shaders.js';
import { scoreInChunks } from './chunked-logits.js';
import { loopingGroups, type Gpu } from './context.js';
import { convert } from './convert.js';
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
import { sumRows } from './strided-sum.js';

type Plan = LinearCrossEntropyPlan<Memory>;

/** Each team leaves a whole set of sums, which it should have this many rows to pay for. */
const ROWS_PER_TEAM = 8;

function lanesOf({ features }: Plan): number {
  return powerOfTwoAbove(features / 4);
}

/** A team adds up each logit, which is cheap only within a subgroup. */
function fitsOnePass({ tuning }: Gpu, plan: Plan): boolean {
  const { rows, features, classes, labelSmoothing } = plan;
  const isFew = classes <= tuning.onePassClasses && lanesOf(plan) <= tuning.subgroup;
  return isFew && labelSmoothing === 0 && !plan.adjustments && rows * features * classes > 0;
}

/** One buffer for the three small operands, since a shader may bind only eight. */
function packLayer(gpu: Gpu, { dtype, features, classes, projection, bias, weight }: Plan): Memory {
  const size = classes * features;
  const to = float32(gpu.scratch(4 * (size + 2 * classes)));
  convert(gpu, { size, from: { memory: projection, dtype }, to });
  if (bias) convert(gpu, { size: classes, from: { memory: bias, dtype }, to }, { toOffset: size });
  if (weight) convert(gpu, { size: classes, from: float32(weight), to }, { toOffset: size + classes });
  return to.memory;
}

/** Adds up the `[teams, classes · features + classes]` sums into the two gradients. */
function deliverSums(gpu: Gpu, plan: Plan, sums: Memory, teams: number): void {
  const { dtype, classes, gradProjection, gradBias } = plan;
  const size = classes * plan.features;
  const from = float32(gpu.scratch(4 * (size + classes)));
  sumRows(gpu, sums, teams, size + classes, from.memory);
  if (gradProjection) convert(gpu, { size, from, to: { memory: gradProjection, dtype } });
  if (gradBias) convert(gpu, { size: classes, from, to: { memory: gradBias, dtype } }, { fromOffset: size });
}

function scoreInOnePass(gpu: Gpu, plan: Plan, label: LabelArguments, count: Count): Partials | null {
  const { dtype, rows, features, classes } = plan;
  const lanes = lanesOf(plan);
  // It takes so many registers that few workgroups run at once.
  const groups = loopingGroups(rows, (ROWS_PER_TEAM * THREADS) / lanes, ceilDiv(gpu.tuning.maxGroups, 8));
  const teams = (groups * THREADS) / lanes;
  const sums = (plan.gradProjection ?? plan.gradBias) && gpu.scratch(4 * teams * classes * (features + 1));
  const partials = reducedLoss(plan) && allocatePartials(gpu, groups);
  const asQuads = features % 4 === 0;
  gpu.run(shaders.linearCrossEntropy, groups, {
    teams: { lanes, stride: 1 },
    label,
    scale: scaleOf(plan, plan.reduction === 'none' ? null : count),
    partials: partials?.memory ?? null,
    input: tensor(plan.input, dtype, asQuads),
    grad: tensor(plan.grad, dtype, asQuads),
    layer: packLayer(gpu, plan),
    hasBias: plan.bias !== null,
    hasWeight: plan.weight !== null,
    sums,
    loss: unreducedLoss(plan),
    classes,
    rows,
    features,
  });
  if (sums) deliverSums(gpu, plan, sums, teams);
  return partials;
}

export function linearCrossEntropy(gpu: Gpu, plan: Plan): void {
  const { rows, classes, labels, weight, totalWeight, fault } = plan;
  const label = labelOf(labels, classes, plan.ignoreIndex);
  // With no classes there are no rows to run, and the scan writes each position's 0 or NaN.
  const scan = { label, positions: rows, weight, unreducedLoss: classes > 0 ? null : unreducedLoss(plan) };
  const scanned = scanLabels(gpu, scan);
  const count = scannedCount(
    gpu,
    { ...plan, grad: plan.grad ?? plan.gradProjection ?? plan.gradBias },
    scanned,
  );
  const summed = (fitsOnePass(gpu, plan) ? scoreInOnePass : scoreInChunks)(gpu, plan, label, count);
  finishLoss(gpu, plan, [scanned, summed], { loss: reducedLoss(plan), totalWeight, fault, suspects: labels });
}
