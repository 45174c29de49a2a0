import {
  adjoint,
  lowerView,
  type MatrixPlan,
  type MatrixView,
  reversed,
  type Scratch,
} from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { type Above, type Kernel, kernels, type TiledSolveArguments } from '../generated/arguments.js';
import { clamp, roundUp } from './arithmetic.js';
import { counterBytesFor, dataflowAt, launchDataflow } from './dataflow.js';
import { batchArguments, viewArguments } from './matrix-arguments.js';
import { chooseTiling, type Tiling } from './tiling.js';

type View = MatrixView<Pointer>;

const MAX_SOLVES = 3;

/** Reports each bad factor. Gives `counterBytes` of zeros, and each matrix's place of failure, or 0. */
export function checkFactors(
  gpu: Gpu,
  plan: MatrixPlan<Pointer>,
  factor: Pointer,
  counterBytes: number,
  scratch: Scratch<Pointer>,
): { counters: Pointer; places: Pointer } {
  const counters = scratch(counterBytes + 4 * plan.batch);
  const places = counters + counterBytes;
  const threads = clamp(roundUp(plan.n / 4, 32), 32, 1024);
  const args = { batch: batchArguments(plan), factor, places, counters, counterCount: counterBytes / 4 };
  gpu
    .load(kernels.checkFactors, plan.dtype)
    .launch(args, Math.max(plan.batch, counterBytes / 32 / threads), threads);
  return { counters, places };
}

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
    // Only the tiled kernel knows what a square result may hold above its diagonal.
    const byVector = rows <= gpu.tuning.maxVectorSolves && rows < n;
    this.tiling = chooseTiling(gpu, dtype, byVector ? n : Math.min(n, rows));
    this.#kernel = byVector ? kernels.choleskySolveVector : kernels.choleskySolveTiled;
    this.forward = lowerView(plan, factor);
    this.adjoint = reversed(adjoint(this.forward), n);
    this.#gpu = gpu;
    this.#plan = plan;
    this.#rows = rows;
    this.#strips = batch * (byVector ? rows : Math.ceil(rows / this.tiling.size));
    const checked = checkFactors(gpu, plan, factor, MAX_SOLVES * counterBytesFor(this.#strips), scratch);
    this.#counters = checked.counters;
    this.#places = checked.places;
  }

  /**
   * Each row of `out` solves x · triangleᵀ = that row of `rhs`. Only a square `out` can have anything but the
   * solution `above` its diagonal.
   */
  solve(triangle: View, rhs: View, out: View, above: Above = 'solution'): void {
    const { dtype, batch, n } = this.#plan;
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
        span: this.tiling.span,
        flow: dataflowAt(this.#counters),
        places: this.#places,
        triangle: viewArguments(triangle, dtype),
        rhs: viewArguments(rhs, dtype),
        out: viewArguments(out, dtype),
      },
    );
    this.#counters += counterBytesFor(this.#strips);
  }
}
