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
