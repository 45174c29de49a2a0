// The backwards of small real matrices, each in one dispatch. They give `false` for a plan that core is to compose.
import type { FactorGradientPlan, SolveGradientsPlan } from '@loglik/core/backend';
import { ceilDiv, roundUp } from '../arithmetic.js';
import { WARP } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { type ColumnTeamArguments, shaders } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { matrixFaultOf } from './matrix.js';

type Plan = FactorGradientPlan<Memory>;

function inColumnTeams(
  { tuning }: Gpu,
  plan: Plan,
  run: (groups: number, columnTeam: ColumnTeamArguments) => void,
): boolean {
  const { dtype, batch, n, upper, factor, gradOutput, out } = plan;
  const quads = ceilDiv(n, 4);
  const order = 4 * quads;
  const teamBytes = 2 * 16 * order * ((quads + 1) | 1) + 16;
  if (dtype !== 'float32' || n > tuning.columnOrder || teamBytes > tuning.sharedBytes) return false;
  const lanes = WARP % order === 0 ? WARP : 2 * WARP;
  const teams = Math.floor(Math.min(lanes / order, tuning.sharedBytes / teamBytes));
  const threads = roundUp(teams * order, WARP);
  const matrixFault = matrixFaultOf(plan, plan.info);
  run(ceilDiv(batch, teams), {
    threads,
    quads,
    order,
    teams,
    matrixFault,
    factor,
    gradOutput,
    out,
    batch,
    n,
    upper,
  });
  return true;
}

export function choleskyBackward(gpu: Gpu, plan: Plan): boolean {
  return inColumnTeams(gpu, plan, (groups, columnTeam) =>
    gpu.run(shaders.choleskyBackward, groups, { columnTeam }),
  );
}

export function choleskyInverseBackward(gpu: Gpu, plan: Plan): boolean {
  return inColumnTeams(gpu, plan, (groups, columnTeam) =>
    gpu.run(shaders.choleskyInverseBackward, groups, { columnTeam }),
  );
}

/** A team takes its columns in turn, so many are left to products. */
export function choleskySolveBackward(gpu: Gpu, plan: SolveGradientsPlan<Memory>): boolean {
  const { rhs, gradRhs, columns } = plan;
  return (
    columns <= 4 * ceilDiv(plan.n, 4) &&
    inColumnTeams(gpu, plan, (groups, columnTeam) =>
      gpu.run(shaders.choleskySolveBackward, groups, {
        columnTeam,
        rhs,
        gradRhs,
        columns,
        rounds: ceilDiv(2 * columns, columnTeam.order),
      }),
    )
  );
}
