import type { SoftmaxPlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { mapSoftmax } from './row-reduction.js';

export function softmax(gpu: Gpu, plan: SoftmaxPlan<Memory>): void {
  mapSoftmax(gpu, shaders.softmax, plan);
}
