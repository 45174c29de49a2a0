import { isComplex, type CholeskyPlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { blend } from './blend.js';
import { substitute } from './cholesky-solve.js';
import shader from './cholesky.wgsl';
import type { Gpu } from './context.js';
import { multiply } from './matmul.js';
import { fitsOneTeam, planTriangleTeams, poisonFailed, reporting } from './matrix.js';
import { adjoint, denseView, describeViews, from, transposed, type View } from './view.js';

type Plan = CholeskyPlan<Memory>;

/**
 * The kernels make the upper factor. A lower triangle, transposed, is the upper triangle of the conjugate matrix,
 * whose upper factor is the lower one transposed.
 */
function upperView({ n, upper }: Plan, memory: Memory): View {
  return transposed(denseView(memory, n, n), !upper);
}

/** Factors the diagonal block of `order` rows from row `start` on. */
function factorBlock(gpu: Gpu, plan: Plan, start: number, order: number, status: Memory | null): void {
  const { matrix: input, out, jitter } = plan;
  const teams = planTriangleTeams(gpu, plan, order, 1);
  const report = reporting(plan, status);
  const views = describeViews(
    { input: from(upperView(plan, input), start, start), out: from(upperView(plan, out), start, start) },
    isComplex(plan.dtype),
    true,
  );
  gpu.run(shader, {
    groups: teams.groups,
    constants: { ...teams.constants, ...views.constants },
    reads: { input },
    writes: { ...report.writes, out },
    params: { ...teams.params, ...views.params, ...report.params, start, jitter },
  });
}

export function cholesky(gpu: Gpu, plan: Plan): void {
  if (fitsOneTeam(gpu, plan)) return factorBlock(gpu, plan, 0, plan.n, plan.info);

  // In place, a panel at a time: factor its corner, solve for the rest of its rows, and take them off what is left.
  const { dtype, batch, n, upper, out } = plan;
  const status = plan.info ?? gpu.scratch(4 * batch);
  const factor = upperView(plan, out);
  blend(gpu, {
    ...plan,
    lower: [upper ? 0 : 1, 0],
    diagonal: [1, 0],
    upper: [upper ? 1 : 0, 0],
    info: null,
    input: plan.matrix,
  });
  for (let start = 0; start < n; start += gpu.tuning.panel) {
    const order = Math.min(gpu.tuning.panel, n - start);
    const end = start + order;
    factorBlock(gpu, { ...plan, matrix: out }, start, order, status);
    if (end === n) break;
    const panel = from(factor, start, end);
    const corner = adjoint(from(factor, start, start));
    substitute(gpu, plan, {
      factor: corner,
      order,
      columns: n - end,
      passes: 'forward',
      rhs: panel,
      out: panel,
    });
    multiply(gpu, {
      dtype,
      batch,
      rows: n - end,
      columns: n - end,
      depth: order,
      left: adjoint(panel),
      right: panel,
      out: from(factor, end, end),
      needed: 'upper',
      effect: 'subtract',
    });
  }
  poisonFailed(gpu, plan, status, out);
}
