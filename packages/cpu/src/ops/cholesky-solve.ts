import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { matrixBatch } from './matrix.js';

export const choleskySolve: CpuKernel<'choleskySolve'> = (launcher, plan, scratch) => {
  const { passes, rhs } = plan;
  const matrices = matrixBatch(plan, plan.factor, plan.columns);
  const values = { matrices, hasForward: passes !== 'adjoint', hasAdjoint: passes !== 'forward', rhs };
  return launcher.run(kernels.choleskySolve, values, scratch);
};
