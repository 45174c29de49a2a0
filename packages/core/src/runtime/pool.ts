import type { Driver } from '../driver.js';
import { LoglikError } from '../errors.js';
import { type Block, IdleBlocks } from './idle-blocks.js';

const GRAIN = 64;
const LEAST_IDLE_CAP = 32 * 2 ** 20;

/** Sixteen sizes to each doubling: shapes that vary a little share blocks, and at most 1/16 is wasted. */
function sizeClass(bytes: number): number {
  const leadingBit = bytes < 2 ** 32 ? 31 - Math.clz32(bytes) : 63 - Math.clz32(bytes / 2 ** 32);
  const step = leadingBit <= 10 ? GRAIN : leadingBit < 34 ? 1 << (leadingBit - 4) : 2 ** (leadingBit - 4);
  return Math.ceil((bytes || 1) / step) * step;
}

/** Keeps freed memory for reuse. Work runs in order, so a block can be handed out again at once. */
export class Pool<M> {
  usedBytes = 0;
  readonly #driver: Driver<M>;
  readonly #blocks = new Set<Block<M>>();
  readonly #idle = new IdleBlocks<M>();
  #peakBytes = 0;

  constructor(driver: Driver<M>) {
    this.#driver = driver;
  }

  get idleBytes(): number {
    return this.#idle.bytes;
  }

  take(bytes: number): Block<M> {
    let size = sizeClass(bytes);
    if (size > this.#driver.info.maxTensorBytes) size = Math.ceil((bytes || 1) / GRAIN) * GRAIN;
    const block = this.#reuse(size) ?? this.#allocate(size);
    this.usedBytes += size;
    if (this.usedBytes > this.#peakBytes) this.#peakBytes = this.usedBytes;
    return block;
  }

  release(block: Block<M>): void {
    this.usedBytes -= block.bytes;
    const cap = Math.min(this.#driver.maxIdleBytes, Math.max(LEAST_IDLE_CAP, 2 * this.#peakBytes));
    if (block.bytes > cap) return this.#free(block);
    this.#idle.add(block);
    this.trim(cap);
  }

  /** Frees the oldest idle blocks, down to that many bytes. */
  trim(cap = 0): void {
    while (this.#idle.bytes > cap) this.#free(this.#idle.takeOldest());
  }

  dispose(): void {
    this.trim();
    for (const block of this.#blocks) this.#free(block);
    this.usedBytes = 0;
  }

  #reuse(size: number): Block<M> | undefined {
    for (let block = this.#idle.takeNewest(size); block; block = this.#idle.takeNewest(size)) {
      if (this.#driver.isReusable?.(block.memory) !== false) return block;
      this.#free(block);
    }
    return undefined;
  }

  #allocate(bytes: number): Block<M> {
    let memory: M;
    try {
      memory = this.#driver.allocate(bytes);
    } catch (error) {
      if (!(error instanceof LoglikError && error.code === 'OUT_OF_MEMORY' && this.idleBytes > 0))
        throw error;
      this.trim();
      memory = this.#driver.allocate(bytes);
    }
    const block = this.#idle.newBlock(memory, bytes);
    this.#blocks.add(block);
    return block;
  }

  #free(block: Block<M>): void {
    this.#blocks.delete(block);
    this.#driver.free(block.memory);
  }
}
