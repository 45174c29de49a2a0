// The arguments that the losses share.
import {
  computeDtype,
  divisorOf,
  type ClassLayout,
  type ClassLossPlan,
  type LossPlan,
  type ReductionPlan,
  type Typed,
} from '@loglik/core/backend';
import type { Memory } from '../device/engine.js';
import type { Launcher } from '../device/launcher.js';
import type * as Arguments from '../generated/arguments.js';

export const NO_TENSOR: Arguments.Typed = { memory: null, dtype: 'float32' };

export function numberOrTensor(value: number | Typed<Memory>): Arguments.NumberOrTensor {
  return typeof value === 'number' ? { number: value, tensor: NO_TENSOR } : { number: 0, tensor: value };
}

/** `count` is what a mean divides by, or `null` if the kernel finds that. */
export function reductionArguments(plan: ReductionPlan<Memory>, count: number | null): Arguments.Reduction {
  const divisor = divisorOf(plan, count);
  return {
    isNone: plan.reduction === 'none',
    dividesByCount: divisor === null,
    divisor: numberOrTensor(divisor ?? 1),
    emptyMean: plan.emptyMean,
    gradOutput: numberOrTensor(plan.gradOutput),
  };
}

export function lossArguments(
  plan: Omit<LossPlan<Memory>, 'fault'>,
  input: Memory | null,
  count: number | null,
): Arguments.Loss {
  const { dtype } = plan;
  return {
    reduction: reductionArguments(plan, count),
    input: { memory: input, dtype },
    out: { memory: plan.loss, dtype: computeDtype(dtype) },
    grad: { memory: plan.grad, dtype },
  };
}

export function classLayout(
  launcher: Launcher,
  { outer, classes, inner }: ClassLayout,
): Arguments.ClassLayout {
  return {
    positions: launcher.clamp(outer * inner),
    classes: launcher.clamp(classes),
    inner: launcher.clamp(inner),
  };
}

export function classLossArguments(
  launcher: Launcher,
  plan: ClassLossPlan<Memory>,
  input: Memory | null,
  labels: Typed<Memory> | null,
): Arguments.ClassLoss {
  const { ignoreIndex, weight, totalWeight } = plan;
  const layout = classLayout(launcher, plan);
  return {
    loss: lossArguments(plan, input, null),
    layout,
    labels: {
      array: labels ?? NO_TENSOR,
      classes: layout.classes,
      ignoreIndex,
      backgroundIndex: ignoreIndex,
    },
    weight,
    totalWeight,
  };
}
