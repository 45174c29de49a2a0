import type { CtcAlignPlan, Scratch } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { Lattices } from './lattice.js';

export function ctcAlign(gpu: Gpu, plan: CtcAlignPlan<Pointer>, scratch: Scratch<Pointer>): void {
  // The lattice's own kernel notes the path.
  new Lattices(gpu, plan, scratch, plan).walk(() => {});
}
