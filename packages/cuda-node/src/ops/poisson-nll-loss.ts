import type { PoissonNllLossPlan } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';
import { launchElementwiseLoss } from './elementwise-loss.js';

export function poissonNllLoss(gpu: Gpu, plan: PoissonNllLossPlan<Pointer>): void {
  launchElementwiseLoss(gpu, kernels.poissonNllLoss, plan, (common) => ({ common, full: plan.full }));
}
