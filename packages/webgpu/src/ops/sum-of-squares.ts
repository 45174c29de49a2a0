import type { SumOfSquaresPlan } from '@loglik/core/backend';
import { THREADS } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import { loopingGroups, type Gpu } from './context.js';

export function sumOfSquares(gpu: Gpu, { batch, rows, n, input, out }: SumOfSquaresPlan<Memory>): void {
  gpu.run(shaders.sumOfSquares, loopingGroups(batch * rows, THREADS, gpu.tuning.maxLightGroups), {
    input: input.memory,
    inputOffset: input.offset,
    inputBatchStride: input.batchStride,
    columnStride: input.columnStride,
    out: out.memory,
    outOffset: out.offset,
    outBatchStride: out.batchStride,
    batch,
    rows,
    n,
  });
}
