import type { FaultSlot, LossPlan, ReductionPlan, Typed } from '@loglik/core/backend';
import { faultWord } from '../device/fault-format.js';
import { THREADS, memoryOf, type Bound, type Grid, type Launch } from '../shader/launch.js';
import { isRagged, type Memory } from '../device/memory.js';
import { inputLayout, resultLayout } from '../shader/layout.js';
import { loopingGroups, type Gpu } from './context.js';
import finishShader from './finish-loss.wgsl';

/** What partials.wgsl leaves: one record a workgroup. */
export interface Partials {
  memory: Memory;
  count: number;
}

export function allocatePartials(gpu: Gpu, groups: number): Partials | null {
  return groups > 0 ? { memory: gpu.scratch(16 * groups), count: groups } : null;
}

/** Whether the divisor is what the loss counts, and not something that the caller gave. */
export function dividesByCount({ reduction, normalizer }: ReductionPlan<Memory>): boolean {
  return reduction === 'mean' && normalizer === null;
}

/** The inputs of scale.wgsl. `count`, on the host or the device, is the mean's own divisor. */
export function scaling(plan: ReductionPlan<Memory>, count: number | Bound): Launch {
  const { reduction, normalizer, gradOutput } = plan;
  const divisor = reduction === 'mean' ? (normalizer ?? count) : 1;
  return {
    reads: {
      gradOutput: typeof gradOutput === 'number' ? null : gradOutput,
      deviceDivisor: typeof divisor === 'number' ? null : divisor,
    },
    params: {
      hostGradOutput: typeof gradOutput === 'number' ? gradOutput : 0,
      gradOutputStride: reduction === 'none',
      hostDivisor: typeof divisor === 'number' ? divisor : 1,
    },
  };
}

export function reducedLoss(plan: { reduction: string; loss: Memory | null }): Memory | null {
  return plan.reduction === 'none' ? null : plan.loss;
}

export function unreducedLoss(plan: { reduction: string; loss: Memory | null }): Memory | null {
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
  /** The labels or variances that a faulty index points into. */
  suspects?: Typed<Memory> | null;
}

/** The inputs of finish.wgsl, beside those of `scaling`. */
export function finishing(plan: ReductionPlan<Memory>, finish: Finish): Launch {
  const { count, hostWeight = 0, loss = null, totalWeight = null, fault, suspects } = finish;
  return {
    writes: { reducedLoss: loss, totalWeight, faults: (suspects && fault?.memory) ?? null },
    params: {
      hostWeight,
      dividesByWeight: dividesByCount(plan) && count === undefined,
      emptyMean: plan.emptyMean,
      faultWord: faultWord(fault),
    },
  };
}

/** Combines partial sums into the reduced loss, the total weight and the fault's record. */
export function finishLoss(
  gpu: Gpu,
  plan: ReductionPlan<Memory>,
  [first, second]: readonly (Partials | null)[],
  finish: Finish,
): void {
  const { count = 1, loss, totalWeight, fault, suspects = null } = finish;
  if (!loss && !totalWeight && !(suspects && fault)) return;
  gpu.run(finishShader, { groups: 1 }, scaling(plan, count), finishing(plan, finish), {
    reads: { first: first?.memory ?? null, second: second?.memory ?? null, suspects },
    params: { firstCount: first?.count ?? 0, secondCount: second?.count ?? 0 },
  });
}

type FlatPlan = LossPlan<Memory> & { input: Memory };

/** Whether whole quads can be moved: `others` are the loss's own tensors of the input's shape. */
export function movesQuads(plan: FlatPlan, size: number, ...others: Bound[]): boolean {
  if (size % 4 === 0) return true;
  const { input, grad, loss, gradOutput } = plan;
  const unreduced =
    plan.reduction === 'none' ? [loss, typeof gradOutput === 'number' ? null : gradOutput] : [];
  return ![input, grad, ...unreduced, ...others].map(memoryOf).some(isRagged);
}

/** The most rows of `length`, after its first, that a quad reaches into. */
export function laterRows(length: number): number {
  return length % 4 === 0 ? 0 : length > 1 ? 1 : 3;
}

export function flatGroups(gpu: Gpu, size: number): number {
  return loopingGroups(size, 4 * THREADS, gpu.tuning.maxGroups);
}

/** Runs a shader that includes flat-loss.wgsl. `count` is the mean's own divisor. */
export function runFlatLoss(
  gpu: Gpu,
  shader: string,
  plan: FlatPlan,
  { size, count, asQuads }: { size: number; count: number | Bound; asQuads: boolean },
  ...more: Launch[]
): Partials | null {
  const { dtype, input, grad, gradOutput } = plan;
  const isUnreduced = plan.reduction === 'none';
  const groups = flatGroups(gpu, size);
  const partials = allocatePartials(gpu, groups);
  const grid: Grid = {
    groups,
    constants: {
      input: inputLayout(dtype, asQuads),
      gradOutput:
        isUnreduced && typeof gradOutput !== 'number' ? inputLayout(gradOutput.dtype, asQuads) : undefined,
      grad: resultLayout(dtype, asQuads),
      loss: resultLayout('float32', asQuads),
      UNREDUCED: isUnreduced,
    },
    reads: { input },
    writes: { grad, loss: unreducedLoss(plan), partials: partials?.memory ?? null },
    params: { size },
  };
  gpu.run(shader, grid, scaling(plan, count), ...more);
  return partials;
}
