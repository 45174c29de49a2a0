import type { CholeskySolvePlan, MatrixPlan, Scratch } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import type { Gpu } from '../gpu.js';
import {
  adjoint,
  chooseTiling,
  columnsReversed,
  counterBytesFor,
  denseView,
  launchDataflow,
  lowerView,
  reversed,
  sizedNames,
  type Tiling,
  transposed,
  type View,
  writeBatch,
  writeDataflow,
  writeView,
} from './matrix.js';
import { SmallKernels } from './small.js';

const SMALL = new SmallKernels('cholesky-solve', 'choleskySolveSmall', {
  float32: 48,
  float64: 48,
  complex64: 32,
  complex128: 32,
});
const TILED = sizedNames('choleskySolveTiled');
const VECTOR = sizedNames('choleskySolveVector');

/** Checks a batch of factors, and then runs up to three tiled solves of `rows` right-hand sides with them. */
export class TiledSolver {
  readonly tiling: Tiling;
  /** L, and Lᴴ with both axes reversed, which is lower too. */
  readonly forward: View;
  readonly adjoint: View;
  readonly #gpu: Gpu;
  readonly #plan: MatrixPlan<Pointer>;
  readonly #kernel: string;
  readonly #rows: number;
  readonly #strips: number;
  readonly #places: Pointer;
  #counters: Pointer;

  constructor(gpu: Gpu, plan: MatrixPlan<Pointer>, factor: Pointer, rows: number, scratch: Scratch<Pointer>) {
    const { dtype, batch, n } = plan;
    // An inverse has n rows, and only the tiled kernel knows the identity.
    const byVector = rows <= gpu.tuning.maxVectorSolves && rows < n;
    this.tiling = chooseTiling(gpu, dtype, byVector ? n : Math.min(n, rows));
    this.#kernel = (byVector ? VECTOR : TILED)[this.tiling.size]!;
    this.forward = lowerView(plan, factor);
    this.adjoint = reversed(adjoint(this.forward), n, dtype);
    this.#gpu = gpu;
    this.#plan = plan;
    this.#rows = rows;
    this.#strips = batch * (byVector ? rows : Math.ceil(rows / this.tiling.size));
    const counterBytes = 3 * counterBytesFor(this.#strips);
    this.#counters = scratch(counterBytes + 4 * batch);
    this.#places = this.#counters + counterBytes;
    writeBatch(gpu.prepare('cholesky-solve', 'checkFactors', dtype), plan)
      .pointer(factor)
      .pointer(this.#places)
      .pointer(this.#counters)
      .int(counterBytes / 4);
    gpu.launch(Math.max(batch / 4, counterBytes / 4096), 128);
  }

  /**
   * Each row of `out` solves x · triangleᵀ = that row of `rhs`, or of the identity if `rhs` is null. With
   * `lowerOnly`, `out` is square, and becomes 0 above its diagonal.
   */
  solve(triangle: View, rhs: View | null, out: View, lowerOnly = false): void {
    const { dtype, batch, n } = this.#plan;
    const parameters = this.#gpu
      .prepare('cholesky-solve', this.#kernel, dtype)
      .int(batch)
      .int(n)
      .int(this.#rows)
      .int(lowerOnly);
    writeDataflow(parameters, this.#counters).pointer(this.#places);
    for (const view of [triangle, rhs ?? denseView(0, n, n), out]) writeView(parameters, view);
    launchDataflow(this.#gpu, this.tiling, this.#strips * Math.ceil(n / this.tiling.size));
    this.#counters += counterBytesFor(this.#strips);
  }
}

export function choleskySolve(gpu: Gpu, plan: CholeskySolvePlan<Pointer>, scratch: Scratch<Pointer>): void {
  const { dtype, batch, n, columns, passes } = plan;
  const parts = Math.max(1, Math.ceil(columns / n));
  const isSmall = SMALL.launch(gpu, plan, { tasks: batch * parts }, (small) => {
    small
      .int(columns)
      .int(parts)
      .int(passes !== 'adjoint')
      .int(passes !== 'forward');
    small.pointer(plan.factor).pointer(plan.rhs).pointer(plan.out);
  });
  if (isSmall) return;

  const solver = new TiledSolver(gpu, plan, plan.factor, columns, scratch);
  if (columns === 0) return;
  const rhs = transposed(denseView(plan.rhs, n, columns));
  const out = transposed(denseView(plan.out, n, columns));
  if (passes !== 'adjoint') solver.solve(solver.forward, rhs, out);
  if (passes === 'forward') return;
  solver.solve(
    solver.adjoint,
    columnsReversed(passes === 'both' ? out : rhs, n, dtype),
    columnsReversed(out, n, dtype),
  );
}
