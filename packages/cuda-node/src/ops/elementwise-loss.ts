import { type Broadcast, BYTES_PER_ELEMENT, divisorOf, type ElementwiseLossPlan } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import type { ElementwiseLoss, Kernel, Weight } from '../generated/arguments.js';
import { lossBlocks, reductionArguments, tensorOrAbsent } from './loss.js';

const THREADS = 256;
/** Two packs a thread. */
const TILE_BYTES = 2 * 16 * THREADS;

export function weightArguments(weight: number | Broadcast<Pointer>): Weight {
  return typeof weight === 'number'
    ? { values: tensorOrAbsent(null), length: 1, repeat: 1, number: weight }
    : { values: weight, length: weight.length, repeat: weight.repeat, number: 1 };
}

/** Launches a kernel of kernels/losses/elementwise-loss.cuh. `argumentsOf` adds the op's own arguments. */
export function launchElementwiseLoss<Arguments>(
  gpu: Gpu,
  kernel: Kernel<Arguments>,
  plan: ElementwiseLossPlan<Pointer>,
  argumentsOf: (common: ElementwiseLoss) => NoInfer<Arguments>,
): void {
  const { dtype, size, input, target, grad } = plan;
  const reduction = reductionArguments(gpu, plan, divisorOf(plan, size));
  const args = argumentsOf({ reduction, size, input, target, weight: weightArguments(plan.weight), grad });
  gpu
    .load(kernel, dtype)
    .launch(args, lossBlocks(gpu, (size * BYTES_PER_ELEMENT[dtype]) / TILE_BYTES), THREADS);
}
