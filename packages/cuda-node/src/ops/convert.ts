import { BYTES_PER_ELEMENT, type ConvertPlan, isComplex } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import { fromDriver } from '../device/errors.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';

export function convert(gpu: Gpu, { size, from, to }: ConvertPlan<Pointer>): void {
  if (from.dtype === to.dtype) {
    try {
      return gpu.native.copy(to.memory, from.memory, size * BYTES_PER_ELEMENT[to.dtype]);
    } catch (error) {
      throw fromDriver(error);
    }
  }
  const parts = isComplex(from.dtype) ? 2 * size : size;
  const addsImaginary = isComplex(to.dtype) && !isComplex(from.dtype);
  gpu.load(kernels.convert, 'any').launch({ from, to, size: parts, addsImaginary }, parts / 512, 256);
}
