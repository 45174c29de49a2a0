import type { MatrixPlan } from '@loglik/core/backend';
import type { Memory } from '../device/engine.js';
import type { MatrixBatch } from '../generated/arguments.js';

export function matrixBatch(
  plan: MatrixPlan<Memory> & { out: Memory },
  input: Memory,
  columns: number,
): MatrixBatch {
  const { dtype, batch, n, upper, info, out } = plan;
  return { dtype, batch, n, columns, isUpper: upper, info, input, out };
}

/** Whether a whole op goes a matrix to a lane. A short batch leaves lanes idle, which only small matrices repay. */
export function fusesInLanes(
  mostOrder: number,
  { dtype, batch, n }: MatrixPlan<Memory>,
  columns: number,
): boolean {
  const limit = mostOrder * Math.min(1, Math.max(6, batch) / 32);
  return (dtype === 'float32' || dtype === 'float64') && n + 0.6 * (columns - 1) <= limit;
}
