import type { LossPlan } from '@loglik/core/backend';
import { THREADS } from '../device/limits.js';
import { isRagged, type Memory } from '../device/memory.js';
import type { ElementwiseOperandsArguments } from '../generated/shaders.js';
import { loopingGroups, type Gpu } from './context.js';
import { allocatePartials, scaleOf, unreducedLoss, type Count, type Partials } from './loss.js';
import { tensor } from './operands.js';

export interface ElementwiseLaunch {
  groups: number;
  /** Whether tensors of the input's shape move as whole quads. */
  asQuads: boolean;
  partials: Partials | null;
  elementwiseOperands: ElementwiseOperandsArguments;
}

/** `others` are the loss's own tensors of the input's shape. */
export function planElementwise(
  gpu: Gpu,
  plan: LossPlan<Memory> & { input: Memory },
  size: number,
  count: Count,
  others: readonly (Memory | null)[],
  maxGroups = gpu.tuning.maxLightGroups,
): ElementwiseLaunch {
  const { dtype, input, grad, gradOutput } = plan;
  const isUnreduced = plan.reduction === 'none';
  const loss = unreducedLoss(plan);
  const gradOutputs = isUnreduced && typeof gradOutput !== 'number' ? gradOutput : null;
  const asQuads =
    size % 4 === 0 || ![input, grad, loss, gradOutputs?.memory ?? null, ...others].some(isRagged);
  const groups = loopingGroups(size, 4 * THREADS, maxGroups);
  const partials = allocatePartials(gpu, groups);
  return {
    groups,
    asQuads,
    partials,
    elementwiseOperands: {
      size,
      input: tensor(input, dtype, asQuads),
      grad: tensor(grad, dtype, asQuads),
      loss: isUnreduced ? tensor(loss, 'float32', asQuads) : null,
      gradOutputs: gradOutputs && tensor(gradOutputs.memory, gradOutputs.dtype, asQuads),
      scale: gradOutputs ? null : scaleOf(plan, isUnreduced ? null : count),
      partials: partials?.memory ?? null,
    },
  };
}
