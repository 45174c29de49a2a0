import { dividesByCount, type FaultSlot, type ReductionPlan, type Typed } from '@loglik/core/backend';
import { ceilDiv } from '../arithmetic.js';
import { faultWord } from '../device/fault-format.js';
import { THREADS } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders, type FinishArguments, type LabelArguments } from '../generated/shaders.js';
import { loopingGroups, type Gpu } from './context.js';
import { allocatePartials, finishLoss, finishOf, type Count, type Finish, type Partials } from './loss.js';
import { float32, operand, type Operand } from './operands.js';

export function labelOf(
  labels: Operand,
  labelCount: number,
  ignoreIndex: number,
  backgroundIndex = ignoreIndex,
): LabelArguments {
  return {
    labels,
    labelCount,
    hasBackground: backgroundIndex !== ignoreIndex,
    ignoreLow: ignoreIndex >>> 0,
    ignoreHigh: Math.floor(ignoreIndex / 2 ** 32),
    backgroundLow: backgroundIndex >>> 0,
    backgroundHigh: Math.floor(backgroundIndex / 2 ** 32),
  };
}

interface Scan {
  label: LabelArguments;
  positions: number;
  inner?: number;
  weight?: Memory | null;
  /** The weight of a position that is not ignored, when there is no `weight`. */
  unitWeight?: number;
  /** For `nllLoss`, whose whole forward is one more load a position. */
  input?: Typed<Memory> | null;
  unreducedLoss?: Memory | null;
}

function runScan(
  gpu: Gpu,
  groups: number,
  scan: Scan,
  partials: Memory | null,
  finish: FinishArguments | null,
): void {
  const { label, positions, inner = 1, weight = null, unitWeight = 1, input, unreducedLoss = null } = scan;
  gpu.run(shaders.labels, groups, {
    label,
    finish,
    partials,
    weight: float32(weight),
    input: operand(input),
    loss: unreducedLoss,
    positions,
    unitWeight,
    inner,
  });
}

/** Sums the weights of the positions that are not ignored, and finds the first bad label. */
export function scanLabels(gpu: Gpu, scan: Scan): Partials | null {
  const { singleGroupLabels, maxGroups } = gpu.tuning;
  const most = scan.positions <= singleGroupLabels ? 1 : ceilDiv(maxGroups, 2);
  const partials = allocatePartials(gpu, loopingGroups(scan.positions, 4 * THREADS, most));
  if (partials) runScan(gpu, partials.count, scan, partials.memory, null);
  return partials;
}

/** `scanLabels` and then `finishLoss`, as one dispatch if the labels are few. */
export function scanAndFinish(gpu: Gpu, plan: ReductionPlan<Memory>, scan: Scan, finish: Finish): void {
  if (scan.positions > gpu.tuning.singleGroupLabels) finishLoss(gpu, plan, [scanLabels(gpu, scan)], finish);
  else runScan(gpu, 1, scan, null, finishOf(plan, finish));
}

/** The scanned weight as one number on the device, if the plan's gradient is to be divided by it, and otherwise 1. */
export function scannedCount(
  gpu: Gpu,
  plan: ReductionPlan<Memory> & { grad: Memory | null },
  scanned: Partials | null,
): Count {
  if (!scanned || !plan.grad || !dividesByCount(plan)) return 1;
  // A record starts with its weight.
  if (scanned.count === 1) return float32(scanned.memory);
  const totalWeight = gpu.scratch(4);
  finishLoss(gpu, plan, [scanned], { totalWeight });
  return float32(totalWeight);
}

/** Completes the record of a fault whose index counts through some operands, each but the last of `length` integers. */
export function addFaultyInteger(
  gpu: Gpu,
  fault: FaultSlot<Memory> | null,
  length: number,
  suspects: (Typed<Memory> | null)[],
): void {
  if (!fault) return;
  const [first, second, third] = [operand(suspects[0]), operand(suspects[1]), operand(suspects[2])];
  gpu.run(shaders.integerFault, 1, {
    threads: 1,
    first,
    second,
    third,
    faults: fault.memory,
    faultWord: faultWord(fault),
    length,
  });
}
