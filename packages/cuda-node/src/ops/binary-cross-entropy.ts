import type { BinaryCrossEntropyPlan } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';
import { launchElementwiseLoss, weightArguments } from './elementwise-loss.js';

export function binaryCrossEntropy(gpu: Gpu, plan: BinaryCrossEntropyPlan<Pointer>): void {
  const posWeight = weightArguments(plan.posWeight);
  launchElementwiseLoss(gpu, kernels.binaryCrossEntropy, plan, (common) => ({ common, posWeight }));
}
