import { isComplex, type MatrixPlan } from '@loglik/core/backend';
import { ceilDiv, powerOfTwoAbove, roundUp } from '../arithmetic.js';
import { faultWord } from '../device/fault-format.js';
import { THREADS, type Grid, type Launch } from '../shader/launch.js';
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

function triangleBlocks(n: number): number {
  return (ceilDiv(n, 4) * (ceilDiv(n, 4) + 1)) / 2;
}

/** Whether triangle-team.wgsl can take a whole matrix of `n` rows. */
export function fitsOneTeam(gpu: Gpu, n: number): boolean {
  const { fusedOrder, maxThreads } = gpu.tuning;
  return n <= fusedOrder && triangleBlocks(n) <= maxThreads;
}

/** The bindings and parameters of matrix-fault.wgsl. */
export function reporting({ fault, n }: Plan, status: Memory | null): Launch {
  return {
    writes: { status, faults: fault?.memory ?? null },
    params: { faultWord: faultWord(fault), faultRadix: n + 1 },
  };
}

/** Plans a shader that includes triangle-team.wgsl and shelves `shelves` rows of blocks for each team. */
export function planTriangleTeams(gpu: Gpu, plan: Plan, n: number, shelves: number): Grid {
  const teamSize = triangleBlocks(n);
  const teamSlots = shelves * ceilDiv(n, 4);
  const slots = Math.min(shelfCapacity(gpu, plan), 128);
  const room = teamSize <= 16 ? THREADS / 2 : THREADS;
  const teams = Math.max(Math.floor(Math.min(room / teamSize, slots / teamSlots)), 1);
  return {
    groups: ceilDiv(plan.batch, teams),
    constants: { COMPLEX: isComplex(plan.dtype), THREADS: roundUp(teams * teamSize, 64), SLOTS: slots },
    params: { batch: plan.batch, n, teams },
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
