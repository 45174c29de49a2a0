import type { Broadcast, ElementwiseLossPlan } from '@loglik/core/backend';
import type { Memory } from '../device/engine.js';
import type { Coefficient, ElementwiseLoss } from '../generated/arguments.js';
import { lossArguments, numberOrTensor } from './loss.js';

export function coefficient(operand: number | Broadcast<Memory>): Coefficient {
  const value = numberOrTensor(operand);
  return typeof operand === 'number'
    ? { value, length: 1, repeat: 1 }
    : { value, length: operand.length, repeat: operand.repeat };
}

export function elementwiseArguments(plan: ElementwiseLossPlan<Memory>): ElementwiseLoss {
  const { size, input, target, weight } = plan;
  return { loss: lossArguments(plan, input, size), size, target, weight: coefficient(weight) };
}
