import type { CentrePlan } from '@loglik/core/backend';
import { ceilDiv } from '../arithmetic.js';
import { THREADS } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import { loopingGroups, type Gpu } from './context.js';
import { isTransposed } from './matrix.js';

/** The numbers in a cache sector. */
const SECTOR = 8;

export function centre(gpu: Gpu, plan: CentrePlan<Memory>): void {
  const { batch, rows, n, x, mean, weight, out, weighted } = plan;
  const run = isTransposed(out) ? SECTOR : 1;
  const items = batch * rows * ceilDiv(n, run);
  gpu.run(shaders.centre, loopingGroups(items, THREADS, gpu.tuning.maxLightGroups), {
    run,
    points: x.memory,
    mean: mean?.memory ?? null,
    weight: weight?.memory ?? null,
    out: out.memory,
    weighted,
    items,
    rows,
    n,
    strides: [
      [x.offset, x.batchStride, x.rowStride, x.columnStride],
      [mean?.offset ?? 0, mean?.batchStride ?? 0, 0, 1],
      [weight?.offset ?? 0, weight?.batchStride ?? 0, 1, 0],
      [out.offset, out.batchStride, out.rowStride, out.columnStride],
    ].flat(),
  });
}
