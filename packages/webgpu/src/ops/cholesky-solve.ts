import {
  denseView,
  isComplex,
  lowerView,
  solveAdjoint,
  solveForward,
  type CholeskySolvePlan,
  type MatrixPlan,
  type PanelSteps,
} from '@loglik/core/backend';
import { ceilDiv, clamp, roundUp } from '../arithmetic.js';
import { THREADS } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { convert } from './convert.js';
import { blocksOf, checkDiagonals, maxSlots, type View } from './matrix.js';
import { multiply } from './product.js';

type Plan = MatrixPlan<Memory>;

interface Substitution {
  /** Lower triangular, of `order` rows. */
  factor: View;
  order: number;
  columns: number;
  passes: CholeskySolvePlan<Memory>['passes'];
  rhs: View;
  out: View;
  /** A matrix whose status is not 0 gets NaN. */
  status: Memory | null;
}

/** Solves in one dispatch. A team takes all the rows of some columns. */
export function substitute(gpu: Gpu, plan: Plan, solve: Substitution): void {
  const { factor, order, columns, passes, rhs, out, status } = solve;
  const height = ceilDiv(order, 4);
  const capacity = Math.min(maxSlots(gpu, plan) / 2, 64);
  const widest = Math.min(Math.floor(THREADS / height), capacity, 16);
  const strips = ceilDiv(ceilDiv(columns, 4), widest);
  const width = ceilDiv(ceilDiv(columns, 4), strips);
  const teams = clamp(Math.floor(Math.min(THREADS / 2 / (height * width), capacity / width)), 1, THREADS);
  gpu.run(shaders.choleskySolve, ceilDiv(plan.batch * strips, teams), {
    sharedBlocks: { slots: 2 * capacity },
    complex: isComplex(plan.dtype),
    threads: roundUp(teams * height * width, THREADS / 2),
    factor: blocksOf(plan, factor),
    isFactorConjugate: factor.isConjugate,
    rhs: blocksOf(plan, rhs),
    out: blocksOf(plan, out),
    status,
    batch: plan.batch,
    n: order,
    columns,
    strips,
    width,
    teams,
    forward: passes !== 'adjoint',
    backward: passes !== 'forward',
  });
}

/** Few columns leave invocations free for more rows, and so for fewer dispatches. */
function panelRowsFor({ tuning }: Gpu, columns: number): number {
  return tuning.panel * (columns <= 4 ? 8 : columns <= 16 ? 4 : 1);
}

/** The launches of a blocked solve for up to `maxColumns` columns. */
export function panelSteps(
  gpu: Gpu,
  plan: Plan,
  maxColumns: number,
  status: Memory | null,
): PanelSteps<Memory> {
  const { dtype, batch } = plan;
  return {
    panelRows: panelRowsFor(gpu, maxColumns),
    substitute: (passes, factor, x, order, columns) =>
      substitute(gpu, plan, { factor, order, columns, passes, rhs: x, out: x, status }),
    subtractProduct: (left, right, out, rows, columns, depth) =>
      multiply(gpu, { dtype, batch, rows, columns, depth, left, right, out }, 'subtract'),
  };
}

export function choleskySolve(gpu: Gpu, plan: CholeskySolvePlan<Memory>): void {
  const { dtype, batch, n, columns, passes } = plan;
  const status = checkDiagonals(gpu, plan, plan.factor);
  if (columns === 0) return;
  const factor = lowerView(plan, plan.factor);
  const [rhs, out] = [denseView(plan.rhs, n, columns), denseView(plan.out, n, columns)];
  if (n <= Math.max(2 * gpu.tuning.panel, panelRowsFor(gpu, columns))) {
    return substitute(gpu, plan, { factor, order: n, columns, passes, rhs, out, status });
  }
  if (plan.rhs.buffer !== plan.out.buffer) {
    convert(gpu, {
      size: batch * n * columns,
      from: { memory: plan.rhs, dtype },
      to: { memory: plan.out, dtype },
    });
  }
  const steps = panelSteps(gpu, plan, columns, status);
  if (passes !== 'adjoint') solveForward(steps, n, factor, out, () => columns);
  if (passes !== 'forward') solveAdjoint(steps, n, factor, out, columns);
}
