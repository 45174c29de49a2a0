import type { PoissonNllLossPlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { runElementwiseLoss } from './elementwise-loss.js';

export function poissonNllLoss(gpu: Gpu, plan: PoissonNllLossPlan<Memory>): void {
  runElementwiseLoss(gpu, plan, shaders.poissonNllLoss, (elementwiseLoss) => ({
    elementwiseLoss,
    full: plan.full,
  }));
}
