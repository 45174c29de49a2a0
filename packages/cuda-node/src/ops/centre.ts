import type { CentrePlan } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';
import { cellBlocks } from './cells.js';
import { startOf } from './matrix-arguments.js';

export function centre(gpu: Gpu, plan: CentrePlan<Pointer>): void {
  const { dtype, x, mean, weight, out, weighted } = plan;
  const sets = {
    size: plan.batch,
    x: x.batchStride,
    mean: mean?.batchStride ?? 0,
    weight: weight?.batchStride ?? 0,
    out: out.batchStride,
  };
  const points = { size: plan.rows, x: x.rowStride, mean: 0, weight: 1, out: out.rowStride };
  const entries = { size: plan.n, x: 1, mean: 1, weight: 0, out: out.columnStride };
  const [rows, columns] = out.columnStride === 1 ? [points, entries] : [entries, points];
  const args = {
    sets,
    rows,
    columns,
    x: startOf(x, dtype),
    mean: startOf(mean, dtype),
    weight: startOf(weight, dtype),
    out: out.memory,
    weighted,
  };
  gpu.load(kernels.centre, dtype).launch(args, cellBlocks(sets.size, rows.size, columns.size), 256);
}
