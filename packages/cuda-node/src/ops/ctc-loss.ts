import { computeDtype, type CtcLossPlan, divisorOf, type Scratch } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';
import { Lattices } from './lattice.js';
import { lossBlocks, reductionArguments } from './loss.js';

export function ctcLoss(gpu: Gpu, plan: CtcLossPlan<Pointer>, scratch: Scratch<Pointer>): void {
  const { dtype, batch, frames, input, grad, zeroInfinity } = plan;
  const lattices = new Lattices(gpu, plan, scratch, grad === null ? 'loss' : 'gradient');
  const { transcripts, byClass } = lattices;
  const reduction = reductionArguments(gpu, plan, divisorOf(plan, batch));
  const loss = { transcripts, reduction, dividesByLength: plan.reduction === 'mean', zeroInfinity };

  function writeGradient(firstStep: number, steps: number, occupancy: Pointer): void {
    const count = Math.min(steps, frames - firstStep);
    const args = { loss, byClass, input, grad, occupancy, firstStep, steps, count };
    gpu.load(kernels.ctcGradient, dtype).launch(args, (batch * count) / 8, 256);
  }

  lattices.walk(grad === null ? undefined : writeGradient);
  if (plan.loss !== null)
    gpu.load(kernels.ctcCosts, computeDtype(dtype)).launch(loss, lossBlocks(gpu, batch / 256), 256);
}
