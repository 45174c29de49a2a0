import type { CtcAlignPlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import type { Gpu } from './context.js';
import { readTranscripts, walkLattices } from './lattice.js';

export function ctcAlign(gpu: Gpu, plan: CtcAlignPlan<Memory>): void {
  // The lattice's own shader notes the path.
  walkLattices(gpu, plan, readTranscripts(gpu, plan, plan, false), plan.logProb, plan, () => {});
}
