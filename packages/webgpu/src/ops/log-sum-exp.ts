import type { LogSumExpPlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { plainRows, planRows } from './row-reduction.js';

export function logSumExp(gpu: Gpu, plan: LogSumExpPlan<Memory>): void {
  const rows = planRows(gpu, plan, 1);
  gpu.run(shaders.logSumExp, rows.groups, { rowReduction: plainRows(rows, plan), out: plan.out });
}
