import {
  adjoint,
  type CholeskyPlan,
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
import { clamp } from './arithmetic.js';
import { counterBytesFor, dataflowAt, launchDataflow } from './dataflow.js';
import { batchArguments, viewArguments } from './matrix-arguments.js';
import { launchPacked } from './packed-matrices.js';
import { launchProduct, squareSizes } from './product/tiled.js';
import { fusedKernels, SmallKernels } from './small-matrices.js';
import { TiledSolver } from './tiled-solver.js';
import { chooseTiling } from './tiling.js';

const SMALL = new SmallKernels(kernels.choleskySmall, {
  float32: 48,
  float64: 44,
  complex64: 28,
  complex128: 20,
});
const BACKWARD = fusedKernels(kernels.choleskyBackward);
/** As in `Priority` of kernels/matrices/dataflow.cuh. */
const CLAIMS = 256;
const CHAIN_TASKS = 16;

function choleskyTiled(gpu: Gpu, plan: CholeskyPlan<Pointer>, scratch: Scratch<Pointer>): void {
  const { dtype, batch, n, out } = plan;
  const tiling = chooseTiling(gpu, dtype, n);
  const tiles = Math.ceil(n / tiling.size);
  const counterBytes = counterBytesFor(batch * tiles);
  const count = counterBytes / 4 + batch + CLAIMS;
  const counters = scratch(4 * count);
  const places = counters + counterBytes;
  gpu.load(kernels.clearWords, 'int32').launch({ words: counters, count }, count / 256, 256);

  const matrices = batchArguments(plan);
  const tasks = (batch * tiles * (tiles + 1)) / 2;
  // With few tasks the diagonal sets the pace, and more blocks only get in its way.
  const isChain = tasks <= CHAIN_TASKS * gpu.multiprocessors;
  const blocks = isChain ? Math.min(tasks, (256 / tiling.threads) * gpu.multiprocessors) : tasks;
  launchDataflow(gpu, kernels.choleskyTiled, dtype, tiling, blocks, {
    batch: matrices,
    flow: dataflowAt(counters),
    places,
    matrix: viewArguments(lowerView(plan, plan.matrix), dtype),
    out: viewArguments(lowerView(plan, out), dtype),
    span: tiling.span,
    priority: { claims: batch <= gpu.tuning.maxPriorityBatch ? places + 4 * batch : null },
    jitter: plan.jitter,
  });

  const mostBlocks = 8 * gpu.multiprocessors;
  const blocksPerMatrix = clamp(Math.floor(mostBlocks / batch), 1, Math.ceil((n * n) / 16384));
  gpu
    .load(kernels.choleskyFailures, dtype)
    .launch(
      { batch: matrices, places, out, blocksPerMatrix },
      Math.min(batch * blocksPerMatrix, mostBlocks),
      256,
    );
}

export function cholesky(gpu: Gpu, plan: CholeskyPlan<Pointer>, scratch: Scratch<Pointer>): void {
  const { matrix, out, jitter } = plan;
  if (SMALL.launch(gpu, plan, {}, (batch) => ({ batch, matrix, out, jitter }))) return;
  if (launchPacked(gpu, kernels.choleskyPacked, plan, lowerView(plan, matrix), lowerView(plan, out), jitter))
    return;
  choleskyTiled(gpu, plan, scratch);
}

/** L⁻ᴴ S L⁻¹, where S is half the lower triangle of Lᴴ G, mirrored. The second solve finds one triangle. */
function tiledBackward(gpu: Gpu, plan: FactorGradientPlan<Pointer>, scratch: Scratch<Pointer>): void {
  const { dtype, n } = plan;
  const solver = new TiledSolver(gpu, plan, plan.factor, n, scratch);
  const out = denseView(plan.out, n, n);
  launchProduct(gpu, dtype, solver.tiling, {
    sizes: squareSizes(plan),
    left: viewArguments(adjoint(solver.forward), dtype),
    right: viewArguments(transposed(lowerView(plan, plan.gradOutput)), dtype),
    out: viewArguments(out, dtype),
    leftTriangle: 'upper',
    rightTriangle: 'upper',
    needed: 'lower',
    accumulate: false,
    mirrors: true,
    scale: 0.5,
  });
  const rows = reversed(out, n);
  solver.solve(solver.adjoint, transposed(rows), transposed(rows));
  solver.solve(transposed(adjoint(solver.adjoint)), rows, rows, 'mirror');
}

export function choleskyBackward(
  gpu: Gpu,
  plan: FactorGradientPlan<Pointer>,
  scratch: Scratch<Pointer>,
): boolean {
  const { factor, gradOutput, out } = plan;
  if (!BACKWARD.launch(gpu, plan, { workRows: plan.n }, (batch) => ({ batch, factor, gradOutput, out })))
    tiledBackward(gpu, plan, scratch);
  return true;
}
