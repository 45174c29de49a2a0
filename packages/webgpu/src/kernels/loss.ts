import type { FaultSlot, LossPlan, ReductionPlan, Typed } from '@loglik/core/backend';
import { faultWord } from '../device/fault-format.js';
import { THREADS, memoryOf, type Bound, type Launch } from '../device/launcher.js';
import { isRagged, type Memory } from '../device/memory.js';
import { tensorLayout } from '../shader/layout.js';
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
export function scaling(
  plan: ReductionPlan<Memory>,
  count: number | Bound,
): Required<Pick<Launch, 'reads' | 'params'>> {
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

interface Finish {
  partials: readonly (Partials | null)[];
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

/** Combines partial sums into the reduced loss, the total weight and the fault's record. */
export function finishLoss(gpu: Gpu, plan: ReductionPlan<Memory>, finish: Finish): void {
  const { partials, count, hostWeight = 0, loss = null, totalWeight = null, suspects = null } = finish;
  const faults = (suspects && finish.fault?.memory) ?? null;
  if (!loss && !totalWeight && !faults) return;
  const [first, second] = partials;
  const { reads, params } = scaling(plan, count ?? 1);
  gpu.run(finishShader, {
    groups: 1,
    reads: { ...reads, first: first?.memory ?? null, second: second?.memory ?? null, suspects },
    writes: { loss, totalWeight, faults },
    params: {
      ...params,
      firstCount: first?.count ?? 0,
      secondCount: second?.count ?? 0,
      hostWeight,
      dividesByWeight: dividesByCount(plan) && count === undefined,
      emptyMean: plan.emptyMean,
      faultWord: faultWord(finish.fault),
    },
  });
}

interface FlatLoss extends Omit<Launch, 'groups' | 'writes'> {
  size: number;
  count: number | Bound;
  /** Operands and results of the input's shape, beside the usual ones. */
  inputs: Readonly<Record<string, Typed<Memory> | null>>;
  results?: Readonly<Record<string, Typed<Memory> | null>>;
}

function dtypesOf(tensors: FlatLoss['inputs']): Record<string, Typed<Memory>['dtype'] | undefined> {
  return Object.fromEntries(Object.entries(tensors).map(([name, tensor]) => [name, tensor?.dtype]));
}

/** Runs a shader that includes flat-loss.wgsl. */
export function runFlatLoss(
  gpu: Gpu,
  shader: string,
  plan: LossPlan<Memory> & { input: Memory },
  flat: FlatLoss,
): Partials | null {
  const { dtype, gradOutput } = plan;
  const isUnreduced = plan.reduction === 'none';
  const inputs = {
    ...flat.inputs,
    input: { memory: plan.input, dtype },
    ...(isUnreduced && typeof gradOutput !== 'number' && { gradOutput }),
  };
  const writes = { ...flat.results, grad: plan.grad, loss: unreducedLoss(plan) };
  const asQuads =
    flat.size % 4 === 0 || ![...Object.values(inputs), ...Object.values(writes)].map(memoryOf).some(isRagged);
  const groups = loopingGroups(flat.size, 4 * THREADS, gpu.tuning.maxGroups);
  const partials = allocatePartials(gpu, groups);
  const scale = scaling(plan, flat.count);
  gpu.run(shader, {
    groups,
    constants: {
      ...flat.constants,
      ...tensorLayout(asQuads, dtypesOf(inputs), {
        ...dtypesOf(flat.results ?? {}),
        grad: dtype,
        loss: 'float32',
      }),
      UNREDUCED: isUnreduced,
    },
    reads: { ...scale.reads, ...flat.reads, ...inputs },
    writes: { ...writes, partials: partials?.memory ?? null },
    params: { ...scale.params, ...flat.params, size: flat.size },
  });
  return partials;
}
