import type { CholeskyLogDetPlan } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';
import { chooseTeams } from './loss.js';
import { batchArguments } from './matrix-arguments.js';

export function choleskyLogDet(gpu: Gpu, plan: CholeskyLogDetPlan<Pointer>): void {
  const { dtype, batch, n, factor, out } = plan;
  const teams = chooseTeams(batch, n, true);
  const args = { batch: batchArguments(plan), teams, factor, out };
  gpu.load(kernels.choleskyLogDet, dtype).launch(args, (batch * teams.lanes) / 256, 256);
}
