import { BYTES_PER_ELEMENT, type ConvertPlan, isComplex } from '@loglik/core/backend';
import { fromDriver, type Pointer } from '../addon.js';
import type { Gpu } from '../gpu.js';

export function convert(gpu: Gpu, { size, from, to }: ConvertPlan<Pointer>): void {
  if (from.dtype === to.dtype) {
    try {
      return gpu.native.copy(to.memory, from.memory, size * BYTES_PER_ELEMENT[to.dtype]);
    } catch (error) {
      throw fromDriver(error);
    }
  }
  const parts = isComplex(from.dtype) ? 2 * size : size;
  gpu
    .prepare('convert', 'convert', 'any')
    .typed(from)
    .typed(to)
    .int(parts)
    .int(isComplex(to.dtype) && !isComplex(from.dtype));
  gpu.launch(parts / 512, 256);
}
