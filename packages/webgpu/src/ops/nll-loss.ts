import { dividesByCount, type NllLossPlan } from '@loglik/core/backend';
import { ceilDiv } from '../arithmetic.js';
import { faultWord } from '../device/fault-format.js';
import { THREADS } from '../device/limits.js';
import { isRagged, type Memory } from '../device/memory.js';
import { shaders, type NllGradientArguments } from '../generated/shaders.js';
import { loopingGroups, type Gpu } from './context.js';
import { labelOf, scanAndFinish } from './labels.js';
import { reducedLoss, scaleOf, unreducedLoss } from './loss.js';
import { float32, tensor } from './operands.js';
import { planRows } from './row-reduction.js';

type Plan = NllLossPlan<Memory>;

function writeGradient(gpu: Gpu, plan: Plan, grad: Memory, nllGradient: NllGradientArguments): void {
  const { dtype, outer, classes, inner } = plan;
  if (inner > 1) {
    const { groups, row } = planRows(gpu, plan, 1);
    return gpu.run(shaders.nllLossPlanes, groups, { row, grad: tensor(grad, dtype, false), nllGradient });
  }
  const size = outer * classes;
  const quadsPerLane = gpu.tuning.gradientQuads;
  const tile = 4 * quadsPerLane * THREADS;
  const rowsInTile = tile % classes === 0 ? tile / classes : ceilDiv(tile, classes) + 1;
  gpu.run(shaders.nllLoss, loopingGroups(size, tile, gpu.tuning.maxLightGroups), {
    nllGradient,
    grad: tensor(grad, dtype, size % 4 === 0 || !isRagged(grad)),
    quadsPerLane,
    rowsPerLane: ceilDiv(rowsInTile, THREADS),
    size,
  });
}

export function nllLoss(gpu: Gpu, plan: Plan): void {
  const { dtype, classes, inner, labels, weight, fault } = plan;
  const positions = plan.outer * inner;
  const grad = positions * classes > 0 ? plan.grad : null;
  const label = labelOf(labels, classes, plan.ignoreIndex);
  const totalWeight = plan.totalWeight ?? (grad && dividesByCount(plan) ? gpu.scratch(4) : null);
  // A gradient that needs no sum reads the labels once, and finds the bad ones itself.
  const scans = !grad || plan.loss !== null || totalWeight !== null;
  if (scans) {
    const input = plan.input && { memory: plan.input, dtype };
    const scan = { label, positions, inner, weight, input, unreducedLoss: unreducedLoss(plan) };
    scanAndFinish(gpu, plan, scan, { loss: reducedLoss(plan), totalWeight, fault, suspects: labels });
  }
  if (!grad) return;

  const faults = scans ? null : (fault?.memory ?? null);
  const scale = scaleOf(plan, totalWeight ? float32(totalWeight) : 1);
  writeGradient(gpu, plan, grad, {
    label,
    scale,
    weight: float32(weight),
    faults,
    faultWord: faultWord(fault),
  });
  if (faults)
    gpu.run(shaders.faultValue, 1, { threads: 1, suspects: labels, faults, faultWord: faultWord(fault) });
}
