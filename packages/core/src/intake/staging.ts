import type { TypedArray } from '../api/operand.js';
import { allocateHost, type ArrayType } from './typed-array.js';

const LEAST_REUSED_BYTES = 2 ** 16;
const MOST_REUSED_BYTES = 2 ** 30;

/**
 * Host memory for copies that last one call. Filling fresh memory costs ten times as much as filling it again, so
 * buffers are reused until the collector takes them.
 */
export class Staging {
  /** By size. Sizes are powers of two, whose unused end is never touched. */
  readonly #idle = new Map<number, WeakRef<ArrayBufferLike>[]>();

  take(op: string, type: ArrayType, length: number): TypedArray {
    const bytes = length * type.BYTES_PER_ELEMENT;
    if (bytes < LEAST_REUSED_BYTES || bytes > MOST_REUSED_BYTES) return allocateHost(op, type, length);
    const size = 2 ** (32 - Math.clz32(bytes - 1));
    const buffer = this.#idle.get(size)?.pop()?.deref() ?? allocateHost(op, Uint8Array, size).buffer;
    return new type(buffer, 0, length);
  }

  release({ buffer, byteLength }: TypedArray): void {
    if (byteLength < LEAST_REUSED_BYTES || byteLength > MOST_REUSED_BYTES) return;
    const size = buffer.byteLength;
    this.#idle.set(size, [...(this.#idle.get(size) ?? []), new WeakRef(buffer)]);
  }
}
