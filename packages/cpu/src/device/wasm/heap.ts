export const PAGE_BYTES = 1 << 16;
/** Short of 4 GiB, so that an address just past a tensor does not wrap around. */
const MAX_BYTES = 2 ** 32 - PAGE_BYTES;

interface Gap {
  start: number;
  end: number;
}

/** Hands out a WebAssembly memory from `base` on, growing it as needed. It never shrinks. */
export class Heap {
  readonly #memory: WebAssembly.Memory;
  readonly #sizes = new Map<number, number>();
  /** In order of address, never touching. The last runs to the largest that the memory could be. */
  readonly #gaps: Gap[];

  constructor(memory: WebAssembly.Memory, base: number) {
    this.#memory = memory;
    this.#gaps = [{ start: Math.ceil(base / 64) * 64, end: MAX_BYTES + 1 }];
  }

  /** The lowest address with room for `bytes`, a multiple of 64, or 0. */
  allocate(bytes: number): number {
    const index = this.#gaps.findIndex(({ start, end }) => end - start >= bytes);
    const gap = this.#gaps[index];
    if (!gap || !this.#reach(gap.start + bytes)) return 0;
    const address = gap.start;
    if ((gap.start += bytes) === gap.end) this.#gaps.splice(index, 1);
    this.#sizes.set(address, bytes);
    return address;
  }

  free(address: number): void {
    const gap = { start: address, end: address + this.#sizes.get(address)! };
    this.#sizes.delete(address);
    let first = this.#firstGapAfter(address);
    let end = first;
    if (this.#gaps[end]!.start === gap.end) gap.end = this.#gaps[end++]!.end;
    if (this.#gaps[first - 1]?.end === gap.start) gap.start = this.#gaps[--first]!.start;
    this.#gaps.splice(first, end - first, gap);
  }

  #firstGapAfter(address: number): number {
    let [low, high] = [0, this.#gaps.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#gaps[middle]!.start > address) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  #reach(end: number): boolean {
    const size = this.#memory.buffer.byteLength;
    // Growing is slow, so small steps take a little extra.
    return (
      end <= size || this.#grow(Math.max(end - size, Math.min(size / 4, 16 << 20))) || this.#grow(end - size)
    );
  }

  #grow(bytes: number): boolean {
    try {
      this.#memory.grow(Math.ceil(bytes / PAGE_BYTES));
      return true;
    } catch {
      return false;
    }
  }
}
