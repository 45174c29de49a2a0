import {
  dividesByCount,
  divisorOf,
  type FaultSlot,
  type ReductionPlan,
  type Typed,
} from '@loglik/core/backend';
import { ceilDiv } from '../arithmetic.js';
import { faultWord } from '../device/fault-format.js';
import { THREADS } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import {
  shaders,
  type DivisorArguments,
  type FinishArguments,
  type ScaleArguments,
} from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { operand } from './operands.js';

type Plan = ReductionPlan<Memory>;

/** The mean's own divisor, on the host or on the device. */
export type Count = number | Typed<Memory>;

/** What partials.wgsl leaves: one record a workgroup. */
export interface Partials {
  memory: Memory;
  count: number;
}

const PARTIAL_BYTES = 16;

export function allocatePartials(gpu: Gpu, groups: number): Partials | null {
  return groups > 0 ? { memory: gpu.scratch(PARTIAL_BYTES * groups), count: groups } : null;
}

function divisorArguments(plan: Plan, count: Count): DivisorArguments {
  const divisor = divisorOf(plan, count);
  return { deviceDivisor: operand(divisor), hostDivisor: typeof divisor === 'number' ? divisor : 1 };
}

/** A `count` of `null` leaves the divisor out, which frees its binding for an unreduced loss. */
export function scaleOf(plan: Plan, count: Count | null): ScaleArguments {
  const { reduction, gradOutput } = plan;
  return {
    gradOutput: operand(gradOutput),
    hostGradOutput: typeof gradOutput === 'number' ? gradOutput : 0,
    gradOutputStride: reduction === 'none' ? 1 : 0,
    divisor: count === null ? null : divisorArguments(plan, count),
  };
}

/** The gradient scale of each of the terms whose mean is taken. */
export function termScales(gpu: Gpu, plan: Plan, terms: number): Memory {
  const out = gpu.scratch(4 * terms);
  gpu.run(shaders.termScales, ceilDiv(terms, THREADS), { scale: scaleOf(plan, terms), out, terms });
  return out;
}

export function reducedLoss(plan: Plan & { loss: Memory | null }): Memory | null {
  return plan.reduction === 'none' ? null : plan.loss;
}

export function unreducedLoss(plan: Plan & { loss: Memory | null }): Memory | null {
  return plan.reduction === 'none' ? plan.loss : null;
}

export interface Finish {
  /** The mean's own divisor, if the host knows it. Otherwise it is the total weight. */
  count?: number;
  /** Added to the partial weights. */
  hostWeight?: number;
  loss?: Memory | null;
  totalWeight?: Memory | null;
  fault?: FaultSlot<Memory> | null;
  /** The labels, targets or variances that a faulty index points into. */
  suspects?: Typed<Memory> | null;
}

export function finishOf(plan: Plan, finish: Finish): FinishArguments {
  const { count, hostWeight = 0, loss = null, totalWeight = null, fault, suspects } = finish;
  return {
    divisor: divisorArguments(plan, count ?? 1),
    reducedLoss: loss,
    totalWeight,
    faults: (suspects && fault?.memory) ?? null,
    faultWord: faultWord(fault),
    hostWeight,
    dividesByWeight: dividesByCount(plan) && count === undefined,
    emptyMean: plan.emptyMean,
  };
}

/** Combines partial sums into the reduced loss, the total weight and the fault's record. */
export function finishLoss(
  gpu: Gpu,
  plan: Plan,
  [first, second]: readonly (Partials | null)[],
  finish: Finish,
): void {
  const { loss, totalWeight, fault, suspects } = finish;
  if (!loss && !totalWeight && !(suspects && fault)) return;
  const [firstCount, secondCount] = [first?.count ?? 0, second?.count ?? 0];
  gpu.run(shaders.finishLoss, 1, {
    // Each round of four records an invocation waits for memory.
    threads: Math.max(firstCount, secondCount) > 4 * THREADS ? gpu.tuning.maxThreads : THREADS,
    finish: finishOf(plan, finish),
    suspects: operand(suspects),
    first: first?.memory ?? null,
    second: second?.memory ?? null,
    firstCount,
    secondCount,
  });
}
