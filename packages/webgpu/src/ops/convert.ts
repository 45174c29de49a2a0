import { BYTES_PER_ELEMENT, type ConvertPlan } from '@loglik/core/backend';
import { THREADS } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import { loopingGroups, type Gpu } from './context.js';

/** The offsets count elements, and each is the start of a word. */
export function convert(
  gpu: Gpu,
  { size, from, to }: ConvertPlan<Memory>,
  { fromOffset = 0, toOffset = 0 } = {},
): void {
  const width = BYTES_PER_ELEMENT[to.dtype];
  const copies = from.dtype === to.dtype;
  gpu.run(shaders.convert, loopingGroups(size * width, 16 * THREADS, gpu.tuning.maxGroups), {
    input: from,
    out: to,
    copies,
    size,
    bytes: size * width,
    firstElement: copies ? (fromOffset * width) / 4 : fromOffset,
    firstWord: (toOffset * width) / 4,
  });
}
