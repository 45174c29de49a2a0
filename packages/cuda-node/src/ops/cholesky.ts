import { type CholeskyPlan, type FactorGradientPlan, lowerView, type Scratch } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';
import { clamp } from './arithmetic.js';
import { counterBytesFor, dataflowAt, launchDataflow } from './dataflow.js';
import { batchArguments, viewArguments } from './matrix-arguments.js';
import { launchPacked } from './packed-matrices.js';
import { fusedKernels, SmallKernels } from './small-matrices.js';
import { chooseTiling } from './tiling.js';

const SMALL = new SmallKernels(kernels.choleskySmall, {
  float32: 48,
  float64: 44,
  complex64: 28,
  complex128: 20,
});
const BACKWARD = fusedKernels(kernels.choleskyBackward);

function choleskyTiled(gpu: Gpu, plan: CholeskyPlan<Pointer>, scratch: Scratch<Pointer>): void {
  const { dtype, batch, n, out } = plan;
  const tiling = chooseTiling(gpu, dtype, n);
  const tiles = Math.ceil(n / tiling.size);
  const counterBytes = counterBytesFor(batch * tiles);
  const counters = scratch(counterBytes + 4 * batch);
  const places = counters + counterBytes;
  const count = counterBytes / 4 + batch;
  gpu.load(kernels.clearWords, 'int32').launch({ words: counters, count }, count / 256, 256);

  const matrices = batchArguments(plan);
  launchDataflow(gpu, kernels.choleskyTiled, dtype, tiling, (batch * tiles * (tiles + 1)) / 2, {
    batch: matrices,
    flow: dataflowAt(counters),
    places,
    matrix: viewArguments(lowerView(plan, plan.matrix), dtype),
    out: viewArguments(lowerView(plan, out), dtype),
    jitter: plan.jitter,
  });

  const mostBlocks = 8 * gpu.multiprocessors;
  const blocksPerMatrix = clamp(Math.floor(mostBlocks / batch), 1, Math.ceil((n * n) / 16384));
  const blocks = Math.min(batch * blocksPerMatrix, mostBlocks);
  gpu
    .load(kernels.choleskyFailures, dtype)
    .launch({ batch: matrices, places, out, blocksPerMatrix }, blocks, 256);
}

export function cholesky(gpu: Gpu, plan: CholeskyPlan<Pointer>, scratch: Scratch<Pointer>): void {
  const { matrix, out, jitter } = plan;
  if (SMALL.launch(gpu, plan, {}, (batch) => ({ batch, matrix, out, jitter }))) return;
  if (launchPacked(gpu, kernels.choleskyPacked, plan, lowerView(plan, matrix), lowerView(plan, out), jitter))
    return;
  choleskyTiled(gpu, plan, scratch);
}

export function choleskyBackward(gpu: Gpu, plan: FactorGradientPlan<Pointer>): boolean {
  const { factor, gradOutput, out } = plan;
  return BACKWARD.launch(gpu, plan, { workRows: plan.n }, (batch) => ({ batch, factor, gradOutput, out }));
}
