import { isComplex, type CholeskyLogDetPlan } from '@loglik/core/backend';
import { ceilDiv } from '../arithmetic.js';
import { THREADS, WARP } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { checkDiagonals } from './matrix.js';

export function choleskyLogDet(gpu: Gpu, plan: CholeskyLogDetPlan<Memory>): void {
  const { batch, n, factor, out } = plan;
  const status = checkDiagonals(gpu, plan, factor);
  const lanes = n <= 8 ? 1 : n <= THREADS ? WARP : THREADS;
  gpu.run(shaders.choleskyLogDet, ceilDiv(batch, THREADS / lanes), {
    teams: { lanes, stride: 1 },
    complex: isComplex(plan.dtype),
    factor,
    status,
    out,
    batch,
    n,
  });
}
