import { isComplex, type CholeskySolvePlan, type MatrixPlan } from '@loglik/core/backend';
import { ceilDiv, clamp, roundUp } from '../arithmetic.js';
import { THREADS } from '../shader/launch.js';
import type { Memory } from '../device/memory.js';
import shader from './cholesky-solve.wgsl';
import type { Gpu } from './context.js';
import { convert } from './convert.js';
import { multiply } from './matmul.js';
import { checkDiagonals, shelfCapacity } from './matrix.js';
import { adjoint, blockLayout, denseView, from, type View } from './view.js';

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
  status?: Memory;
}

/** Solves in one dispatch. A team takes all the rows of some columns. */
export function substitute(gpu: Gpu, plan: Plan, solve: Substitution): void {
  const { factor, order, columns, passes, rhs, out, status = null } = solve;
  const height = ceilDiv(order, 4);
  const capacity = Math.min(shelfCapacity(gpu, plan) / 2, 64);
  const widest = Math.min(Math.floor(THREADS / height), capacity, 16);
  const strips = ceilDiv(ceilDiv(columns, 4), widest);
  const width = ceilDiv(ceilDiv(columns, 4), strips);
  const teams = clamp(Math.floor(Math.min(THREADS / 2 / (height * width), capacity / width)), 1, THREADS);
  const complex = isComplex(plan.dtype);
  gpu.run(shader, {
    groups: ceilDiv(plan.batch * strips, teams),
    constants: {
      COMPLEX: complex,
      factor: blockLayout(factor, complex),
      rhs: blockLayout(rhs, complex),
      out: blockLayout(out, complex),
      THREADS: roundUp(teams * height * width, THREADS / 2),
      SLOTS: 2 * capacity,
    },
    reads: { factor: factor.memory, rhs: rhs.memory, status },
    writes: { out: out.memory },
    params: {
      factor,
      rhs,
      out,
      batch: plan.batch,
      n: order,
      columns,
      strips,
      width,
      teams,
      forward: passes !== 'adjoint',
      backward: passes !== 'forward',
    },
  });
}

/** Few columns leave invocations free for more rows, and so for fewer dispatches. */
function panelFor({ tuning }: Gpu, columns: number): number {
  return tuning.panel * (columns <= 4 ? 8 : columns <= 16 ? 4 : 1);
}

/** The first row of each panel, and the row after its last. A few rows at the end join the panel before them. */
function panelsOf(n: number, panel: number): [start: number, end: number][] {
  const count = Math.max(ceilDiv(n - panel / 4, panel), 1);
  return Array.from({ length: count }, (_, at) => [at * panel, at + 1 < count ? (at + 1) * panel : n]);
}

/** x = L⁻¹x, a panel at a time. Up to a given row, only the first `columnsOf(row)` columns are not 0. */
export function solveForward(
  gpu: Gpu,
  plan: Plan,
  lower: View,
  x: View,
  columnsOf: (rows: number) => number,
  status?: Memory,
): void {
  const { dtype, batch, n } = plan;
  for (const [start, end] of panelsOf(n, panelFor(gpu, columnsOf(n)))) {
    const [order, columns, solved] = [end - start, columnsOf(end), from(x, start, 0)];
    const factor = from(lower, start, start);
    substitute(gpu, plan, { factor, order, columns, passes: 'forward', rhs: solved, out: solved, status });
    const [left, out] = [from(lower, end, start), from(x, end, 0)];
    multiply(gpu, {
      dtype,
      batch,
      rows: n - end,
      columns,
      depth: order,
      left,
      right: solved,
      out,
      effect: 'subtract',
    });
  }
}

/** x = L⁻ᴴx, from the last panel up. */
function solveBackward(gpu: Gpu, plan: Plan, lower: View, x: View, columns: number, status: Memory): void {
  const { dtype, batch, n } = plan;
  for (const [start, end] of panelsOf(n, panelFor(gpu, columns)).reverse()) {
    const [order, solved] = [end - start, from(x, start, 0)];
    const factor = from(lower, start, start);
    substitute(gpu, plan, { factor, order, columns, passes: 'adjoint', rhs: solved, out: solved, status });
    const left = adjoint(from(lower, start, 0));
    multiply(gpu, {
      dtype,
      batch,
      rows: start,
      columns,
      depth: order,
      left,
      right: solved,
      out: x,
      effect: 'subtract',
    });
  }
}

export function choleskySolve(gpu: Gpu, plan: CholeskySolvePlan<Memory>): void {
  const { dtype, batch, n, upper, columns, passes } = plan;
  const status = checkDiagonals(gpu, plan, plan.factor);
  if (columns === 0) return;
  const factor = adjoint(denseView(plan.factor, n, n), upper);
  const [rhs, out] = [denseView(plan.rhs, n, columns), denseView(plan.out, n, columns)];
  if (n <= Math.max(2 * gpu.tuning.panel, panelFor(gpu, columns))) {
    return substitute(gpu, plan, { factor, order: n, columns, passes, rhs, out, status });
  }
  if (plan.rhs.buffer !== plan.out.buffer) {
    convert(gpu, {
      size: batch * n * columns,
      from: { memory: plan.rhs, dtype },
      to: { memory: plan.out, dtype },
    });
  }
  if (passes !== 'adjoint') solveForward(gpu, plan, factor, out, () => columns, status);
  if (passes !== 'forward') solveBackward(gpu, plan, factor, out, columns, status);
}
