import {
  adjoint,
  denseView,
  lowerView,
  solveForward,
  transposed,
  type CholeskyInversePlan,
} from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import { fillIdentity } from './blend.js';
import { panelSteps } from './cholesky-solve.js';
import type { Gpu } from './context.js';
import { checkDiagonals, fillFailed, scalarBytes, type View } from './matrix.js';
import { multiply } from './product.js';
import { fitsOneTeam, isTiny, planTeams, planTiny } from './triangle.js';

type Plan = CholeskyInversePlan<Memory>;

function invertWhole(gpu: Gpu, plan: Plan): void {
  const { n, upper } = plan;
  // An upper factor, transposed, is the lower factor of the conjugate matrix, whose inverse is ours transposed.
  const viewOf = (memory: Memory): View =>
    upper ? transposed(denseView(memory, n, n)) : denseView(memory, n, n);
  const triangles = { order: n, input: viewOf(plan.factor), out: viewOf(plan.out), status: plan.info };
  if (isTiny(gpu, plan, n)) {
    const { groups, triangleTiny } = planTiny(plan, triangles);
    gpu.run(shaders.choleskyInverseTiny, groups, { triangleTiny });
  } else {
    const { groups, triangleTeam } = planTeams(gpu, plan, triangles, 2);
    gpu.run(shaders.choleskyInverse, groups, { triangleTeam });
  }
}

/** X = L⁻¹ and then XᴴX, each over triangles alone: a third of the work of solving for the identity. */
export function choleskyInverse(gpu: Gpu, plan: Plan): void {
  if (fitsOneTeam(gpu, plan, plan.n)) return invertWhole(gpu, plan);

  const { dtype, batch, n, factor, out } = plan;
  const status = checkDiagonals(gpu, plan, factor);
  const inverse = denseView(gpu.scratch(batch * n * n * scalarBytes(plan)), n, n);
  fillIdentity(gpu, plan, inverse.memory);
  solveForward(panelSteps(gpu, plan, n, null), n, lowerView(plan, factor), inverse, (rows) => rows);
  multiply(
    gpu,
    {
      dtype,
      batch,
      rows: n,
      columns: n,
      depth: n,
      left: adjoint(inverse),
      leftTriangle: 'upper',
      right: inverse,
      rightTriangle: 'lower',
      out: denseView(out, n, n),
      needed: 'lower',
    },
    'mirror',
  );
  fillFailed(gpu, plan, status, out);
}
