import { BYTES_PER_ELEMENT, divisorOf, type FocalLossPlan } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { type Focusing, kernels, type Labels } from '../generated/arguments.js';
import { clamp, fastDivisor } from './arithmetic.js';
import { checkClasses, labelDivisor } from './labels.js';
import { lossBlocks, reductionArguments, tensorOrAbsent } from './loss.js';

const THREADS = 256;
/** The rest of a larger gamma becomes a shift of the logit, as kernels/losses/focal-cell.cuh explains. */
const MAX_FLOAT32_GAMMA = 1e20;

function focusingOf({ dtype, gamma, labelSmoothing }: FocalLossPlan<Pointer>): Focusing {
  const halfSmoothing = labelSmoothing / 2;
  return dtype === 'float64' || gamma <= MAX_FLOAT32_GAMMA
    ? { gamma, logitShift: 0, halfSmoothing }
    : { gamma: MAX_FLOAT32_GAMMA, logitShift: Math.log(gamma / MAX_FLOAT32_GAMMA), halfSmoothing };
}

export function focalLoss(gpu: Gpu, plan: FocalLossPlan<Pointer>): void {
  const { dtype, rows, numClasses, ignoreIndex, backgroundIndex, gamma, labelSmoothing, targets } = plan;
  const size = rows * plan.columns;
  const columns = targets || size === 0 ? 1 : plan.columns;
  checkClasses(columns, rows);
  const labels: Labels = {
    values: tensorOrAbsent(plan.labels),
    count: rows,
    classes: numClasses,
    ignoreIndex,
    backgroundIndex,
    weights: null,
    unitWeight: numClasses,
  };
  const divisor = targets ? divisorOf(plan, size) : labelDivisor(gpu, plan, labels);
  const forLabels = gamma === 2 && labelSmoothing === 0 ? kernels.focalLossSquare : kernels.focalLossGeneral;
  const packs = (size * BYTES_PER_ELEMENT[dtype]) / 16;
  const pieces = packs / (THREADS * (targets ? 1 : dtype === 'float32' ? 4 : 2));
  // A warp looks at its labels once for all of its rounds.
  const rounds = targets || pieces === 0 ? 1 : clamp(Math.floor(pieces / gpu.tuning.minFocalBlocks), 1, 4);
  const blocks = lossBlocks(gpu, pieces / rounds, (targets ? 64 : 24) * gpu.multiprocessors);
  gpu.load(targets ? kernels.focalLossDense : forLabels, dtype).launch(
    {
      reduction: reductionArguments(gpu, plan, divisor),
      labels,
      targets: tensorOrAbsent(targets),
      input: plan.input,
      grad: plan.grad,
      size,
      columns: fastDivisor(columns),
      rounds,
      positiveWeight: plan.positiveWeight,
      negativeWeight: plan.negativeWeight,
      focusing: focusingOf(plan),
    },
    blocks,
    THREADS,
  );
}
