import type { Fault, FaultSlot } from '@loglik/core/backend';
import type { Memory } from './memory.js';

const INTEGER = 0;
const FLOAT = 1;

/**
 * Four words. The first is the complement of a key, so that 0 means no fault and `atomicMax` keeps the least key.
 * The second is `INTEGER` or `FLOAT` for a bad element, whose key is its index and whose value follows. For a matrix
 * it is a radix, and the key is index · radix + 2 · place, plus 1 if the pivot is not finite.
 */
export const faultFormat = {
  bytes: 16,
  decode(page: DataView, offset: number): Fault | undefined {
    const complement = page.getUint32(offset, true);
    if (complement === 0) return undefined;
    const key = ~complement >>> 0;
    const kind = page.getUint32(offset + 4, true);
    if (kind === INTEGER) return { index: key, value: page.getBigInt64(offset + 8, true) };
    if (kind === FLOAT) return { index: key, value: page.getFloat32(offset + 8, true) };
    const place = (key % kind) >>> 1;
    return { index: Math.floor(key / kind), value: key % 2 === 0 ? place : -place };
  },
};

/** For matrices of `n` rows. */
export function faultRadix(n: number): number {
  return 2 * (n + 1);
}

export function faultWord(fault: FaultSlot<Memory> | null | undefined): number {
  return (fault?.offset ?? 0) / 4;
}
