import type { BlendPlan } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import type { Gpu } from '../gpu.js';
import { launchCells } from './cells.js';

export function blend(gpu: Gpu, plan: BlendPlan<Pointer>): void {
  const { batch, n } = plan;
  const parameters = gpu
    .prepare('blend', 'blend', plan.dtype)
    .int(batch)
    .int(n)
    .pointer(plan.info)
    .pointer(plan.input)
    .pointer(plan.out);
  for (const [own, mirrored] of [plan.lower, plan.diagonal, plan.upper]) parameters.real(own).real(mirrored);
  launchCells(gpu, batch, n, n);
}
