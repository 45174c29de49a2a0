import type { Fault, FaultSlot } from '@loglik/core/backend';
import type { Memory } from './memory.js';

const LABEL = 0;
const VARIANCE = 1;

/**
 * Four words. The first is the complement of a key, so that 0 means no fault and `atomicMax` keeps the least key.
 * The second is `LABEL` or `VARIANCE`, whose key is the index and whose value follows; or else a radix, n + 1, for
 * a matrix, whose key is index · radix + place.
 */
export const faultFormat = {
  bytes: 16,
  decode(page: DataView, offset: number): Fault | undefined {
    const complement = page.getUint32(offset, true);
    if (complement === 0) return undefined;
    const key = ~complement >>> 0;
    const kind = page.getUint32(offset + 4, true);
    if (kind === LABEL) return { index: key, value: page.getBigInt64(offset + 8, true) };
    if (kind === VARIANCE) return { index: key, value: page.getFloat32(offset + 8, true) };
    return { index: Math.floor(key / kind), value: key % kind };
  },
};

export function faultWord(fault: FaultSlot<Memory> | null | undefined): number {
  return (fault?.offset ?? 0) / 4;
}
