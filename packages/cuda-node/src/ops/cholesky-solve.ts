import {
  BYTES_PER_ELEMENT,
  type CholeskySolvePlan,
  columnsReversed,
  denseView,
  type Scratch,
  type SolveGradientsPlan,
  transposed,
} from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';
import { ceilPowerOfTwo } from './arithmetic.js';
import { batchArguments } from './matrix-arguments.js';
import { fusedKernels, SmallKernels } from './small-matrices.js';
import { TiledSolver } from './tiled-solver.js';

const SMALL = new SmallKernels(kernels.choleskySolveSmall, {
  float32: 48,
  float64: 48,
  complex64: 32,
  complex128: 32,
});
const BACKWARD = fusedKernels(kernels.choleskySolveBackward);
const MAX_FUSED_COLUMNS = 32;

/** False if the factor is too large, or has too many right-hand sides. */
function solveInWarps(gpu: Gpu, plan: CholeskySolvePlan<Pointer>): boolean {
  const { dtype, n, columns, upper, passes, factor, rhs, out } = plan;
  const { maxWarpMatrix, maxVectorSolves } = gpu.tuning;
  if (n > maxWarpMatrix || columns === 0 || columns > Math.min(maxVectorSolves, n / 4)) return false;
  const lanes = Math.min(ceilPowerOfTwo(n), 32);
  const threads = n > 32 ? 32 : 64;
  const [forward, adjoint] = [passes !== 'adjoint', passes !== 'forward'];
  gpu
    .load(kernels.choleskySolveWarp, dtype, n > 32 ? 64 : 32)
    .launch(
      { batch: batchArguments(plan), lanes, columns, upper, forward, adjoint, factor, rhs, out },
      (plan.batch * lanes) / threads,
      threads,
      ((threads / lanes) * n * (n + 1) * BYTES_PER_ELEMENT[dtype]) / 2,
    );
  return true;
}

export function choleskySolve(gpu: Gpu, plan: CholeskySolvePlan<Pointer>, scratch: Scratch<Pointer>): void {
  if (solveInWarps(gpu, plan)) return;
  const { n, columns, passes, factor } = plan;
  const forward = passes !== 'adjoint';
  const adjoint = passes !== 'forward';
  const parts = Math.max(1, Math.ceil(columns / n));
  const isSmall = SMALL.launch(gpu, plan, { tasks: plan.batch * parts }, (batch) => ({
    batch,
    columns,
    parts,
    forward,
    adjoint,
    factor,
    rhs: plan.rhs,
    out: plan.out,
  }));
  if (isSmall) return;

  const solver = new TiledSolver(gpu, plan, factor, columns, scratch);
  if (columns === 0) return;
  const rhs = transposed(denseView(plan.rhs, n, columns));
  const out = transposed(denseView(plan.out, n, columns));
  if (forward) solver.solve(solver.forward, rhs, out);
  if (adjoint) solver.solve(solver.adjoint, columnsReversed(forward ? out : rhs, n), columnsReversed(out, n));
}

export function choleskySolveBackward(gpu: Gpu, plan: SolveGradientsPlan<Pointer>): boolean {
  const { factor, gradOutput, rhs, out, gradRhs, columns } = plan;
  return (
    columns <= MAX_FUSED_COLUMNS &&
    // Each column of rhs and of gradOutput is held after each of the two passes.
    BACKWARD.launch(gpu, plan, { workRows: 4 * columns }, (batch) => ({
      batch,
      factor,
      gradOutput,
      rhs,
      out,
      gradRhs,
      columns,
    }))
  );
}
