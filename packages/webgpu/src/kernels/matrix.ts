import { isComplex, type MatrixPlan } from '@loglik/core/backend';
import { ceilDiv, powerOfTwoAbove } from '../arithmetic.js';
import { faultWord } from '../device/fault-format.js';
import { THREADS, type Launch } from '../shader/launch.js';
import type { Memory } from '../device/memory.js';
import checkShader from './check-diagonal.wgsl';
import type { Gpu } from './context.js';
import poisonShader from './poison.wgsl';

type Plan = MatrixPlan<Memory>;

export function scalarBytes({ dtype }: Pick<Plan, 'dtype'>): number {
  return isComplex(dtype) ? 8 : 4;
}

/** The most blocks that shelf.wgsl can hold, with a word beside each: a power of two. */
export function shelfCapacity({ tuning }: Gpu, plan: Plan): number {
  return 2 ** Math.floor(Math.log2(tuning.sharedBytes / (16 * scalarBytes(plan) + 4)));
}

/** The bindings and parameters of matrix-fault.wgsl. */
export function reporting({ fault, n }: Plan, status: Memory | null): Launch {
  return {
    writes: { status, faults: fault?.memory ?? null },
    params: { faultWord: faultWord(fault), faultRadix: n + 1 },
  };
}

/** Reports each factor's first diagonal entry that is 0 or not finite, and gives the statuses. */
export function checkDiagonals(gpu: Gpu, plan: Plan, factor: Memory): Memory {
  const { batch, n } = plan;
  const status = plan.info ?? gpu.scratch(4 * batch);
  const lanes = Math.min(powerOfTwoAbove(n), THREADS);
  gpu.run(checkShader, { groups: ceilDiv(batch, THREADS / lanes) }, reporting(plan, status), {
    constants: { COMPLEX: isComplex(plan.dtype) },
    reads: { factor },
    params: { batch, n, lanes },
  });
  return status;
}

/** Fills with NaN each matrix whose status is not 0. */
export function poisonFailed(gpu: Gpu, plan: Plan, status: Memory, out: Memory): void {
  const words = (plan.n * plan.n * scalarBytes(plan)) / 4;
  const parts = ceilDiv(words, 1024 * THREADS);
  gpu.run(poisonShader, {
    groups: plan.batch * parts,
    reads: { status },
    writes: { out },
    params: { words, parts },
  });
}
