import type { ReductionPlan, Typed } from '@loglik/core/backend';
import { ceilDiv } from '../arithmetic.js';
import { THREADS, type Launch } from '../shader/launch.js';
import type { Memory } from '../device/memory.js';
import { loopingGroups, type Gpu } from './context.js';
import scanShader from './labels.wgsl';
import {
  allocatePartials,
  dividesByCount,
  finishing,
  finishLoss,
  scaling,
  type Finish,
  type Partials,
} from './loss.js';

/** What label.wgsl needs. */
export function labelling(
  labels: Typed<Memory> | null,
  labelCount: number,
  ignoreIndex: number,
  backgroundIndex = ignoreIndex,
): Launch {
  return {
    reads: { labels },
    params: {
      labelCount,
      ignoreLow: ignoreIndex >>> 0,
      ignoreHigh: Math.floor(ignoreIndex / 2 ** 32),
      backgroundLow: backgroundIndex >>> 0,
      backgroundHigh: Math.floor(backgroundIndex / 2 ** 32),
    },
  };
}

interface Scan {
  positions: number;
  inner?: number;
  weight?: Memory | null;
  /** The weight of a kept position when there is no `weight`. */
  unitWeight?: number;
  /** For `nllLoss`, whose whole forward is one more load a position. */
  picks?: { input: Typed<Memory> | null; loss: Memory | null };
}

function scanning({ positions, inner = 1, weight = null, unitWeight = 1, picks }: Scan): Launch {
  return {
    reads: { weight, input: picks?.input ?? null },
    writes: { loss: picks?.loss ?? null },
    params: { positions, inner, unitWeight },
  };
}

function scanGroups({ tuning }: Gpu, positions: number): number {
  const maxGroups = positions <= tuning.loneLabels ? 1 : ceilDiv(tuning.maxGroups, 2);
  return loopingGroups(positions, 4 * THREADS, maxGroups);
}

/** Sums the weights of the kept positions, and finds the first bad label. */
export function scanLabels(gpu: Gpu, labels: Launch, scan: Scan): Partials | null {
  const groups = scanGroups(gpu, scan.positions);
  const partials = allocatePartials(gpu, groups);
  gpu.run(scanShader, { groups, writes: { partials: partials?.memory ?? null } }, labels, scanning(scan));
  return partials;
}

/** `scanLabels` and then `finishLoss`, as one dispatch if the labels are few. */
export function scanAndFinish(
  gpu: Gpu,
  plan: ReductionPlan<Memory>,
  labels: Launch,
  scan: Scan,
  finish: Finish,
): void {
  if (scan.positions > gpu.tuning.loneLabels)
    return finishLoss(gpu, plan, [scanLabels(gpu, labels, scan)], finish);
  const grid = { groups: 1, constants: { FINISHES: true } };
  gpu.run(scanShader, grid, labels, scanning(scan), scaling(plan, 1), finishing(plan, finish));
}

/** The scanned weight as one number on the device, if the plan's gradient is to be divided by it. */
export function scannedDivisor(
  gpu: Gpu,
  plan: ReductionPlan<Memory> & { grad: Memory | null },
  scanned: Partials | null,
): Memory | null {
  if (!scanned || !plan.grad || !dividesByCount(plan)) return null;
  // A record starts with its weight.
  if (scanned.count === 1) return scanned.memory;
  const totalWeight = gpu.scratch(4);
  finishLoss(gpu, plan, [scanned], { totalWeight });
  return totalWeight;
}
