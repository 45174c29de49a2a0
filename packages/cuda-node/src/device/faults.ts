import type { Driver, Fault, FaultSlot } from '@loglik/core/backend';
import type { Pointer } from './addon.js';

const PIECE_BITS = 22n;
const INDEX_BITS = 42;

/** Reads a `Fault` of kernels/common/fault.cuh. */
function decode(page: DataView, offset: number): Fault | undefined {
  // A real index leaves some of the key's high bits set.
  if (page.getUint32(offset + 4, true) === 0) return undefined;
  const words = [0, 8, 16].map((at) => page.getBigUint64(offset + at, true));
  const bits = words.reduceRight(
    (high, word) => (high << PIECE_BITS) | BigInt.asUintN(Number(PIECE_BITS), word),
    0n,
  );
  const index = Number(BigInt.asUintN(INDEX_BITS, ~words[0]! >> PIECE_BITS));
  const value = BigInt64Array.of(bits);
  return { index, value: bits >> 64n ? new Float64Array(value.buffer)[0]! : value[0]! };
}

export const faultFormat: NonNullable<Driver<Pointer>['faultFormat']> = { bytes: 32, decode };

export function faultPointer(slot: FaultSlot<Pointer> | null): Pointer {
  return slot ? slot.memory + slot.offset : 0;
}
