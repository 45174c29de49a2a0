import {
  adjoint,
  BYTES_PER_ELEMENT,
  type CholeskyInversePlan,
  denseView,
  type FactorGradientPlan,
  lowerView,
  reversed,
  type Scratch,
  transposed,
} from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';
import { roundUp } from './arithmetic.js';
import { blend } from './blend.js';
import { counterBytesFor, dataflowAt, launchDataflow } from './dataflow.js';
import { viewArguments } from './matrix-arguments.js';
import { launchPacked } from './packed-matrices.js';
import { fusedKernels, SmallKernels } from './small-matrices.js';
import { checkFactors, TiledSolver } from './tiled-solver.js';
import { chooseTiling } from './tiling.js';

const SMALL = new SmallKernels(kernels.choleskyInverseSmall, {
  float32: 44,
  float64: 24,
  complex64: 28,
  complex128: 20,
});
const BACKWARD = fusedKernels(kernels.choleskyInverseBackward);

/** kernels/matrices/cholesky-inverse.cu gives the method. */
export function choleskyInverse(
  gpu: Gpu,
  plan: CholeskyInversePlan<Pointer>,
  scratch: Scratch<Pointer>,
): void {
  const { dtype, n, factor, out } = plan;
  if (SMALL.launch(gpu, plan, {}, (batch) => ({ batch, factor, out }))) return;
  const reversedAdjoint = reversed(adjoint(lowerView(plan, factor)), n);
  const reversedOut = reversed(denseView(out, n, n), n);
  if (launchPacked(gpu, kernels.choleskyInversePacked, plan, reversedAdjoint, reversedOut)) return;

  const tiling = chooseTiling(gpu, dtype, n);
  const tiles = Math.ceil(n / tiling.size);
  const strips = plan.batch * tiles;
  const { counters, places } = checkFactors(gpu, plan, factor, counterBytesFor(strips), scratch);
  // Every row of the workspace starts on a pack.
  const pitch = roundUp(n, 4);
  launchDataflow(gpu, kernels.choleskyInverseTiled, dtype, tiling, strips * (tiles + 1), {
    batch: plan.batch,
    n,
    span: tiling.span,
    byColumns: strips >= gpu.tuning.minStripsByColumns * gpu.multiprocessors,
    flow: dataflowAt(counters),
    places,
    triangle: viewArguments(reversedAdjoint, dtype),
    out: viewArguments(reversedOut, dtype),
    workspace: scratch(plan.batch * n * pitch * BYTES_PER_ELEMENT[dtype]),
    pitch,
  });
}

const NEGATED_SUM = [-1, -1] as const;

/**
 * The lower triangle of -L⁻ᴴ L⁻¹ (G + Gᴴ) L⁻ᴴ, in place. Each of the last two solves needs only the lower triangle
 * of the one before, which leaves 5n³/3 of the 3n³ flops.
 */
function tiledBackward(gpu: Gpu, plan: FactorGradientPlan<Pointer>, scratch: Scratch<Pointer>): void {
  const { dtype, batch, n, out } = plan;
  const factors = { lower: NEGATED_SUM, diagonal: NEGATED_SUM, upper: NEGATED_SUM };
  blend(gpu, { dtype, batch, n, info: null, input: plan.gradOutput, out, ...factors });
  const solver = new TiledSolver(gpu, plan, plan.factor, n, scratch);
  const rows = lowerView(plan, out);
  const columns = transposed(rows);
  const reversedColumns = reversed(columns, n);
  solver.solve(solver.forward, columns, columns);
  solver.solve(transposed(adjoint(solver.forward)), rows, rows, 'zeros');
  solver.solve(solver.adjoint, reversedColumns, reversedColumns, 'zeros');
}

export function choleskyInverseBackward(
  gpu: Gpu,
  plan: FactorGradientPlan<Pointer>,
  scratch: Scratch<Pointer>,
): boolean {
  const { factor, gradOutput, out } = plan;
  if (!BACKWARD.launch(gpu, plan, { workRows: plan.n }, (batch) => ({ batch, factor, gradOutput, out })))
    tiledBackward(gpu, plan, scratch);
  return true;
}
