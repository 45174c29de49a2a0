import type { BinaryCrossEntropyPlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { broadcastOf, runElementwiseLoss } from './elementwise-loss.js';

export function binaryCrossEntropy(gpu: Gpu, plan: BinaryCrossEntropyPlan<Memory>): void {
  const posWeight = broadcastOf(plan.posWeight, plan.size);
  runElementwiseLoss(gpu, plan, shaders.binaryCrossEntropy, (elementwiseLoss) => ({
    elementwiseLoss,
    posWeight,
  }));
}
