import type { CtcLossPlan } from '@loglik/core/backend';
import { ceilDiv, clamp, powerOfTwoAbove } from '../arithmetic.js';
import { THREADS, WARP } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import { loopingGroups, type Gpu } from './context.js';
import { readTranscripts, walkLattices } from './lattice.js';
import { allocatePartials, finishLoss, reducedLoss, termScales, unreducedLoss } from './loss.js';
import { tensor } from './operands.js';

export function ctcLoss(gpu: Gpu, plan: CtcLossPlan<Memory>): void {
  const { dtype, batch, frames, classes, grad, zeroInfinity } = plan;
  const dividesByLength = plan.reduction === 'mean';
  const read = readTranscripts(gpu, plan, null, grad !== null);
  const { transcripts, table } = read;
  const logProb = gpu.scratch(4 * batch);
  const scales = grad && termScales(gpu, plan, batch);
  const lanes = clamp(powerOfTwoAbove(Math.max(classes, transcripts.pairs) / 16), WARP / 2, THREADS);

  function writeGradient(firstStep: number, steps: number, occupancy: Memory): void {
    const count = Math.min(steps, frames - firstStep);
    gpu.run(shaders.ctcGradient, ceilDiv(batch * count * lanes, THREADS), {
      ...read,
      teams: { lanes, stride: 1 },
      input: tensor(plan.input, dtype, false),
      grad: tensor(grad, dtype, false),
      logProb,
      scales: scales!,
      occupancy,
      firstStep,
      steps,
      count,
      dividesByLength,
    });
  }

  walkLattices(gpu, plan, read, logProb, null, grad ? writeGradient : undefined);
  if (!plan.loss) return;
  const groups = loopingGroups(batch, THREADS, gpu.tuning.maxGroups);
  const partials = reducedLoss(plan) && allocatePartials(gpu, groups);
  const outputs = { partials: partials?.memory ?? null, loss: unreducedLoss(plan) };
  gpu.run(shaders.ctcCosts, groups, {
    ...outputs,
    transcripts,
    table,
    logProb,
    dividesByLength,
    zeroInfinity,
  });
  finishLoss(gpu, plan, [partials], { count: batch, loss: reducedLoss(plan) });
}
