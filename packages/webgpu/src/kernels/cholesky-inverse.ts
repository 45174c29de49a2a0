import type { CholeskyInversePlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { fillIdentity } from './blend.js';
import shader from './cholesky-inverse.wgsl';
import { solveForward } from './cholesky-solve.js';
import type { Gpu } from './context.js';
import { multiply } from './matmul.js';
import { checkDiagonals, poisonFailed, reporting, scalarBytes } from './matrix.js';
import { fitsOneTeam, runOnTriangles } from './triangle.js';
import { adjoint, denseView, transposed } from './view.js';

type Plan = CholeskyInversePlan<Memory>;

function invertWhole(gpu: Gpu, plan: Plan): void {
  const { n, upper } = plan;
  // An upper factor, transposed, is the lower factor of the conjugate matrix, whose inverse is ours transposed.
  const input = transposed(denseView(plan.factor, n, n), upper);
  const out = transposed(denseView(plan.out, n, n), upper);
  runOnTriangles(gpu, shader, plan, { order: n, input, out, shelves: 2 }, reporting(plan, plan.info));
}

/** X = L⁻¹ and then XᴴX, each over triangles alone: a third of the work of solving for the identity. */
export function choleskyInverse(gpu: Gpu, plan: Plan): void {
  if (fitsOneTeam(gpu, plan, plan.n)) return invertWhole(gpu, plan);

  const { dtype, batch, n, upper, factor, out } = plan;
  const status = checkDiagonals(gpu, plan, factor);
  const inverse = denseView(gpu.scratch(batch * n * n * scalarBytes(plan)), n, n);
  fillIdentity(gpu, plan, inverse.memory);
  solveForward(gpu, plan, adjoint(denseView(factor, n, n), upper), inverse, (rows) => rows);
  multiply(gpu, {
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
    effect: 'mirror',
  });
  poisonFailed(gpu, plan, status, out);
}
