export interface Block<M> {
  readonly memory: M;
  readonly bytes: number;
  /** While it is idle: its neighbours in age among all idle blocks, and among those of its size. */
  older: Block<M> | null;
  newer: Block<M> | null;
  olderOfSize: Block<M> | null;
  newerOfSize: Block<M> | null;
}

export function newBlock<M>(memory: M, bytes: number): Block<M> {
  return { memory, bytes, older: null, newer: null, olderOfSize: null, newerOfSize: null };
}

/** Gives the newest block of a size for reuse, and the oldest of all for eviction, each in constant time. */
export class IdleBlocks<M> {
  bytes = 0;
  #oldest: Block<M> | null = null;
  #newest: Block<M> | null = null;
  readonly #newestOfSize = new Map<number, Block<M> | null>();

  add(block: Block<M>): void {
    this.bytes += block.bytes;
    block.older = this.#newest;
    if (block.older) block.older.newer = block;
    else this.#oldest = block;
    this.#newest = block;
    block.olderOfSize = this.#newestOfSize.get(block.bytes) ?? null;
    if (block.olderOfSize) block.olderOfSize.newerOfSize = block;
    this.#newestOfSize.set(block.bytes, block);
  }

  takeNewest(bytes: number): Block<M> | null {
    const block = this.#newestOfSize.get(bytes);
    return block ? this.#remove(block) : null;
  }

  takeOldest(): Block<M> | null {
    return this.#oldest && this.#remove(this.#oldest);
  }

  #remove(block: Block<M>): Block<M> {
    const { older, newer, olderOfSize, newerOfSize } = block;
    this.bytes -= block.bytes;
    if (older) older.newer = newer;
    else this.#oldest = newer;
    if (newer) newer.older = older;
    else this.#newest = older;
    if (olderOfSize) olderOfSize.newerOfSize = newerOfSize;
    if (newerOfSize) newerOfSize.olderOfSize = olderOfSize;
    else this.#newestOfSize.set(block.bytes, olderOfSize);
    block.older = block.newer = block.olderOfSize = block.newerOfSize = null;
    return block;
  }
}
