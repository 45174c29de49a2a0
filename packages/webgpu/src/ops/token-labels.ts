import type { TokenLabelsPlan } from '@loglik/core/backend';
import { ceilDiv } from '../arithmetic.js';
import { faultWord } from '../device/fault-format.js';
import { THREADS } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { addFaultyInteger, labelOf } from './labels.js';
import { operand } from './operands.js';

export function tokenLabels(gpu: Gpu, plan: TokenLabelsPlan<Memory>): void {
  const { positions, length, shift, labels, mask, out, fault } = plan;
  gpu.run(shaders.tokenLabels, ceilDiv(positions, THREADS), {
    label: labelOf(operand(labels), plan.classes, plan.ignoreIndex),
    mask: operand(mask),
    out,
    faults: fault?.memory ?? null,
    faultWord: faultWord(fault),
    positions,
    length,
    shift,
  });
  addFaultyInteger(gpu, fault, positions, [mask, labels]);
}
