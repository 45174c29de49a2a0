/** The idle blocks of one size, the oldest first. Those before `evicted` are gone, since `shift` takes linear time. */
interface IdleQueue<M> {
  blocks: Block<M>[];
  evicted: number;
}

export interface Block<M> {
  readonly memory: M;
  readonly bytes: number;
  readonly queue: IdleQueue<M>;
  idleSince: number;
}

/** Gives the newest block of a size for reuse, and the oldest of all for eviction, however many there are. */
export class IdleBlocks<M> {
  bytes = 0;
  readonly #queues = new Map<number, IdleQueue<M>>();
  #clock = 0;

  newBlock(memory: M, bytes: number): Block<M> {
    const queue = this.#queues.get(bytes) ?? { blocks: [], evicted: 0 };
    this.#queues.set(bytes, queue);
    return { memory, bytes, queue, idleSince: 0 };
  }

  add(block: Block<M>): void {
    this.bytes += block.bytes;
    block.idleSince = this.#clock++;
    block.queue.blocks.push(block);
  }

  takeNewest(bytes: number): Block<M> | undefined {
    const queue = this.#queues.get(bytes);
    if (!queue || queue.blocks.length === queue.evicted) return undefined;
    this.bytes -= bytes;
    return queue.blocks.pop();
  }

  /** There must be one. */
  takeOldest(): Block<M> {
    let oldest: Block<M> | undefined;
    for (const { blocks, evicted } of this.#queues.values()) {
      const block = blocks[evicted];
      if (block && !(oldest && oldest.idleSince < block.idleSince)) oldest = block;
    }
    const { queue, bytes } = oldest!;
    this.bytes -= bytes;
    if (2 * ++queue.evicted >= queue.blocks.length) {
      queue.blocks = queue.blocks.slice(queue.evicted);
      queue.evicted = 0;
    }
    return oldest!;
  }
}
