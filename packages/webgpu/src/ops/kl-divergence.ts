import type { KlDivergencePlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { labelOf, scanLabels, scannedCount } from './labels.js';
import { logitScaleOf } from './logit-scale.js';
import { allocatePartials, finishLoss, reducedLoss, scaleOf, unreducedLoss } from './loss.js';
import { tensor } from './operands.js';
import { planRows } from './row-reduction.js';

const IGNORED_TOKEN = -1;

export function klDivergence(gpu: Gpu, plan: KlDivergencePlan<Memory>): void {
  const { dtype, positions, classes, temperature, target, labels: tokens } = plan;
  const isReduced = plan.reduction !== 'none';
  const label = tokens && isReduced ? labelOf({ memory: tokens, dtype: 'int32' }, 1, IGNORED_TOKEN) : null;
  const scanned = label && scanLabels(gpu, { label, positions });
  const count = label ? scannedCount(gpu, plan, scanned) : positions;
  const { groups, asQuads, row } = planRows(gpu, { outer: positions, classes, inner: 1, dtype }, 2);
  const partials = reducedLoss(plan) && allocatePartials(gpu, groups);
  gpu.run(shaders.klDivergence, groups, {
    rowReduction: {
      row,
      input: tensor(plan.input, dtype, asQuads),
      teacher: tensor(target.memory, target.dtype, asQuads),
      logitScale: logitScaleOf({ softcap: 0, temperature }),
    },
    grad: tensor(plan.grad, dtype, asQuads),
    scale: scaleOf(plan, isReduced ? count : null),
    partials: partials?.memory ?? null,
    tokens,
    loss: unreducedLoss(plan),
  });
  finishLoss(gpu, plan, [scanned, partials], { loss: reducedLoss(plan), hostWeight: label ? 0 : positions });
}
