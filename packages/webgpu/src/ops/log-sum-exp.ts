import type { LogSumExpPlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { tensor } from './operands.js';
import { planRows } from './row-reduction.js';

export function logSumExp(gpu: Gpu, plan: LogSumExpPlan<Memory>): void {
  const { groups, asQuads, row } = planRows(gpu, plan, 1);
  const rowReduction = { row, input: tensor(plan.input, plan.dtype, asQuads) };
  gpu.run(shaders.logSumExp, groups, { rowReduction, out: plan.out });
}
