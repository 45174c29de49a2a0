import {
  adjoint,
  denseView,
  lowerView,
  type MatrixPlan,
  type MatrixView,
  reversed,
  type Scratch,
} from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { type Above, type Kernel, kernels, type TiledSolveArguments } from '../generated/arguments.js';
import { counterBytesFor, dataflowAt, launchDataflow } from './dataflow.js';
import { batchArguments, viewArguments } from './matrix-arguments.js';
import { chooseTiling, type Tiling } from './tiling.js';

type View = MatrixView<Pointer>;

const MAX_SOLVES = 3;

/** Checks a batch of factors, and then runs up to three solves of `rows` right-hand sides, each in one launch. */
export class TiledSolver {
  readonly tiling: Tiling;
  /** L, and Lᴴ with both axes reversed, which is lower too. */
  readonly forward: View;
  readonly adjoint: View;
  readonly #gpu: Gpu;
  readonly #plan: MatrixPlan<Pointer>;
  readonly #kernel: Kernel<TiledSolveArguments>;
  readonly #rows: number;
  readonly #strips: number;
  readonly #places: Pointer;
  #counters: Pointer;

  constructor(gpu: Gpu, plan: MatrixPlan<Pointer>, factor: Pointer, rows: number, scratch: Scratch<Pointer>) {
    const { dtype, batch, n } = plan;
    // An inverse has n rows, and only the tiled kernel knows the identity.
    const byVector = rows <= gpu.tuning.maxVectorSolves && rows < n;
    this.tiling = chooseTiling(gpu, dtype, byVector ? n : Math.min(n, rows));
    this.#kernel = byVector ? kernels.choleskySolveVector : kernels.choleskySolveTiled;
    this.forward = lowerView(plan, factor);
    this.adjoint = reversed(adjoint(this.forward), n);
    this.#gpu = gpu;
    this.#plan = plan;
    this.#rows = rows;
    this.#strips = batch * (byVector ? rows : Math.ceil(rows / this.tiling.size));
    const counterBytes = MAX_SOLVES * counterBytesFor(this.#strips);
    const counters = (this.#counters = scratch(counterBytes + 4 * batch));
    const places = (this.#places = counters + counterBytes);
    const args = { batch: batchArguments(plan), factor, places, counters, counterCount: counterBytes / 4 };
    gpu.load(kernels.checkFactors, dtype).launch(args, Math.max(batch / 4, counterBytes / 4096), 128);
  }

  /**
   * Each row of `out` solves x · triangleᵀ = that row of `rhs`, or of the identity if `rhs` is null. Only a
   * square `out` can have anything but the solution `above` its diagonal.
   */
  solve(triangle: View, rhs: View | null, out: View, above: Above = 'solution'): void {
    const { dtype, batch, n } = this.#plan;
    const byColumns = !rhs && this.#strips >= this.#gpu.tuning.minStripsByColumns * this.#gpu.multiprocessors;
    launchDataflow(
      this.#gpu,
      this.#kernel,
      dtype,
      this.tiling,
      this.#strips * Math.ceil(n / this.tiling.size),
      {
        batch,
        n,
        rows: this.#rows,
        above,
        span: byColumns ? 1 : this.tiling.span,
        byColumns,
        flow: dataflowAt(this.#counters),
        places: this.#places,
        triangle: viewArguments(triangle, dtype),
        rhs: viewArguments(rhs ?? denseView(0, n, n), dtype),
        out: viewArguments(out, dtype),
      },
    );
    this.#counters += counterBytesFor(this.#strips);
  }
}
