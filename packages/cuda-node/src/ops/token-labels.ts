import type { TokenLabelsPlan } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import { faultPointer } from '../device/faults.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';
import { tensorOrAbsent } from './loss.js';

export function tokenLabels(gpu: Gpu, plan: TokenLabelsPlan<Pointer>): void {
  const { positions, length, classes, ignoreIndex, out, shift } = plan;
  const [labels, mask, fault] = [
    tensorOrAbsent(plan.labels),
    tensorOrAbsent(plan.mask),
    faultPointer(plan.fault),
  ];
  const args = { labels, mask, positions, length, classes, ignoreIndex, out, fault, shift };
  gpu.load(kernels.tokenLabels, 'any').launch(args, positions / 256, 256);
}
