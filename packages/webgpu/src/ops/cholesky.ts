import { adjoint, denseView, submatrix, transposed, type CholeskyPlan } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import { blend } from './blend.js';
import { substitute } from './cholesky-solve.js';
import type { Gpu } from './context.js';
import { fillFailed, type View } from './matrix.js';
import { multiply } from './product.js';
import { fitsOneTeam, isTiny, planTeams, planTiny } from './triangle.js';

type Plan = CholeskyPlan<Memory>;

/**
 * The kernels make the upper factor. A lower triangle, transposed, is the upper triangle of the conjugate matrix,
 * whose upper factor is the lower one transposed.
 */
function upperView({ n, upper }: Plan, memory: Memory): View {
  return upper ? denseView(memory, n, n) : transposed(denseView(memory, n, n));
}

/** Factors the diagonal block of `order` rows from row `start` on, which `source` holds. */
function factorBlock(
  gpu: Gpu,
  plan: Plan,
  source: Memory,
  start: number,
  order: number,
  status: Memory | null,
): void {
  const input = submatrix(upperView(plan, source), start, start);
  const out = transposed(submatrix(upperView(plan, plan.out), start, start));
  const triangles = { order, input, out, status };
  const choleskySteps = { jitter: plan.jitter };
  if (isTiny(gpu, plan, order)) {
    const { groups, triangleTiny } = planTiny(plan, triangles);
    gpu.run(shaders.choleskyTiny, groups, { choleskySteps, triangleTiny });
  } else {
    const { groups, triangleTeam } = planTeams(gpu, plan, triangles, 1);
    gpu.run(shaders.cholesky, groups, { choleskySteps, triangleTeam, start });
  }
}

export function cholesky(gpu: Gpu, plan: Plan): void {
  if (fitsOneTeam(gpu, plan, plan.n)) return factorBlock(gpu, plan, plan.matrix, 0, plan.n, plan.info);

  // In place, a panel at a time: factor its corner, solve for the rest of its rows, and take them off what is left.
  const { dtype, batch, n, upper, out } = plan;
  const status = plan.info ?? gpu.scratch(4 * batch);
  const factor = upperView(plan, out);
  blend(gpu, {
    dtype,
    batch,
    n,
    out,
    lower: [upper ? 0 : 1, 0],
    diagonal: [1, 0],
    upper: [upper ? 1 : 0, 0],
    info: null,
    input: plan.matrix,
  });
  // Each step is three dispatches, which cost more than a wider corner does.
  const width = gpu.tuning.panel * (fitsOneTeam(gpu, plan, 2 * gpu.tuning.panel) ? 2 : 1);
  for (let start = 0; start < n; start += width) {
    const order = fitsOneTeam(gpu, plan, n - start) ? n - start : Math.min(width, n - start);
    const end = start + order;
    factorBlock(gpu, plan, out, start, order, status);
    if (end === n) break;
    const panel = submatrix(factor, start, end);
    const corner = adjoint(submatrix(factor, start, start));
    substitute(gpu, plan, {
      factor: corner,
      order,
      columns: n - end,
      passes: 'forward',
      rhs: panel,
      out: panel,
      status: null,
    });
    multiply(
      gpu,
      {
        dtype,
        batch,
        rows: n - end,
        columns: n - end,
        depth: order,
        left: adjoint(panel),
        right: panel,
        out: submatrix(factor, end, end),
        needed: 'upper',
      },
      'subtract',
    );
  }
  fillFailed(gpu, plan, status, out);
}
