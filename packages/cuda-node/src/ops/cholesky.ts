import type { CholeskyPlan, Scratch } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import { clamp, type Gpu } from '../gpu.js';
import {
  chooseTiling,
  counterBytesFor,
  launchDataflow,
  lowerView,
  sizedNames,
  writeBatch,
  writeDataflow,
  writeView,
} from './matrix.js';
import { launchPacked } from './packed.js';
import { SmallKernels } from './small.js';

const SMALL = new SmallKernels('cholesky', 'choleskySmall', {
  float32: 48,
  float64: 44,
  complex64: 28,
  complex128: 20,
});
const TILED = sizedNames('choleskyTiled');

export function cholesky(gpu: Gpu, plan: CholeskyPlan<Pointer>, scratch: Scratch<Pointer>): void {
  const { dtype, batch, n, out } = plan;
  if (SMALL.launch(gpu, plan, {}, (small) => small.pointer(plan.matrix).pointer(out).real(plan.jitter)))
    return;
  const views = { input: lowerView(plan, plan.matrix), out: lowerView(plan, out), jitter: plan.jitter };
  if (launchPacked(gpu, 'cholesky', 'choleskyPacked', plan, views)) return;

  const tiling = chooseTiling(gpu, dtype, n);
  const tiles = Math.ceil(n / tiling.size);
  const counterBytes = counterBytesFor(batch * tiles);
  const counters = scratch(counterBytes + 4 * batch);
  const places = counters + counterBytes;
  const words = counterBytes / 4 + batch;
  gpu.prepare('cholesky', 'clear', 'int32').pointer(counters).int(words);
  gpu.launch(words / 256, 256);

  const parameters = writeBatch(gpu.prepare('cholesky', TILED[tiling.size]!, dtype), plan);
  writeView(writeDataflow(parameters, counters).pointer(places), views.input);
  writeView(parameters, views.out).real(plan.jitter);
  launchDataflow(gpu, tiling, (batch * tiles * (tiles + 1)) / 2);

  const mostBlocks = 8 * gpu.multiprocessors;
  const blocksPerMatrix = clamp(Math.floor(mostBlocks / batch), 1, Math.ceil((n * n) / 16384));
  writeBatch(gpu.prepare('cholesky', 'choleskyFailures', dtype), plan)
    .pointer(places)
    .pointer(out)
    .int(blocksPerMatrix);
  gpu.launch(Math.min(batch * blocksPerMatrix, mostBlocks), 256);
}
