import { LoglikError } from '@loglik/core';
import { invalidArgument } from '@loglik/core/backend';
import { powerOfTwoAbove, roundUp } from '../arithmetic.js';
import { deviceLost, type Monitor } from './check.js';
import { COPY_DST, COPY_SRC, MAP_READ } from './flags.js';
import { checksOf, watchShared, type Allocator, type Memory } from './memory.js';

const MAX_IDLE_BYTES = 16 << 20;
const NUDGE_MILLISECONDS = 10;
const MIN_STAGING_BYTES = 64 << 10;

/** A staging buffer that is being filled. It is mapped once the code that is running has finished. */
interface Batch {
  readonly staging: Memory;
  used: number;
  /** Each takes its bytes out of the mapped range. */
  readonly takers: ((mapped: ArrayBuffer | LoglikError) => void)[];
}

/** Brings bytes back to the host. Small reads that are made together share a staging buffer, as those are costly. */
export class Reader {
  readonly #device: GPUDevice;
  readonly #monitor: Monitor;
  readonly #allocator: Allocator;
  readonly #idle: Memory[] = [];
  #open: Batch | undefined;
  /** Settles when every read so far has been delivered. */
  #delivered: Promise<void> = Promise.resolve();

  constructor(device: GPUDevice, monitor: Monitor, allocator: Allocator) {
    this.#device = device;
    this.#monitor = monitor;
    this.#allocator = allocator;
  }

  read(memory: Memory, bytes: number, done: (result: ArrayBuffer | LoglikError) => void): void {
    const result = this.#fetch(memory, bytes).catch((cause: unknown) =>
      cause instanceof LoglikError
        ? cause
        : new LoglikError('OUT_OF_MEMORY', `the host has no room for ${bytes} bytes`, { op: 'read', cause }),
    );
    const earlier = this.#delivered;
    this.#delivered = earlier.then(() => result).then(done);
  }

  /** Frees the staging buffers once the reads in flight are over. */
  async close(): Promise<void> {
    await this.#delivered;
    for (const { buffer } of this.#idle.splice(0)) buffer.destroy();
  }

  async #fetch(memory: Memory, bytes: number): Promise<ArrayBuffer> {
    this.#monitor.throwIfLost();
    if (!(memory.buffer.usage & COPY_SRC))
      throw invalidArgument('read', 'a wrapped buffer needs the usage COPY_SRC to be read');
    const size = roundUp(bytes, 4);
    const batch = this.#batchFor(size);
    const start = batch.used;
    batch.used += size;
    const copy = (): void => {
      const encoder = this.#device.createCommandEncoder();
      encoder.copyBufferToBuffer(memory.buffer, 0, batch.staging.buffer, start, size);
      this.#device.queue.submit([encoder.finish()]);
    };
    const checks = [...checksOf(memory), ...checksOf(batch.staging)];
    if (memory.isShared || checks.some(({ error }) => error))
      checks.push(watchShared(this.#monitor, [memory], copy));
    else copy();

    const result = await new Promise<ArrayBuffer | LoglikError>((resolve, reject) => {
      batch.takers.push((mapped) => {
        try {
          resolve(mapped instanceof LoglikError ? mapped : mapped.slice(start, start + bytes));
        } catch (error) {
          reject(error);
        }
      });
    });
    const failure = await this.#monitor.report(checks);
    const outcome = this.#monitor.lost ?? failure ?? result;
    if (outcome instanceof LoglikError) throw outcome;
    return outcome;
  }

  #batchFor(size: number): Batch {
    if (this.#open && this.#open.used + size <= this.#open.staging.bytes) return this.#open;
    const batch = (this.#open = { staging: this.#takeStaging(size), used: 0, takers: [] });
    queueMicrotask(() => void this.#deliver(batch));
    return batch;
  }

  async #deliver(batch: Batch): Promise<void> {
    if (this.#open === batch) this.#open = undefined;
    const { staging, used, takers } = batch;
    let mapped: ArrayBuffer | LoglikError;
    // Firefox looks for finished work at each submit, and otherwise only every 100 ms.
    const nudges = setInterval(() => this.#device.queue.submit([]), NUDGE_MILLISECONDS);
    try {
      await staging.buffer.mapAsync(MAP_READ, 0, used);
      mapped = staging.buffer.getMappedRange(0, used);
    } catch (cause) {
      // If it was for lack of memory, the staging buffer's own check says so first.
      mapped = deviceLost(cause instanceof Error ? cause.message : String(cause));
    }
    clearInterval(nudges);
    for (const take of takers) take(mapped);
    if (mapped instanceof LoglikError) return staging.buffer.destroy();
    staging.buffer.unmap();
    this.#recycle(staging);
  }

  #takeStaging(size: number): Memory {
    const bytes = size > MAX_IDLE_BYTES ? size : powerOfTwoAbove(Math.max(size, MIN_STAGING_BYTES));
    const at = this.#idle.findLastIndex((staging) => staging.bytes === bytes);
    return at < 0 ? this.#allocator.allocate(bytes, MAP_READ | COPY_DST) : this.#idle.splice(at, 1)[0]!;
  }

  #recycle(staging: Memory): void {
    this.#idle.push(staging);
    let idleBytes = this.#idle.reduce((total, { bytes }) => total + bytes, 0);
    while (idleBytes > MAX_IDLE_BYTES) {
      const oldest = this.#idle.shift()!;
      idleBytes -= oldest.bytes;
      oldest.buffer.destroy();
    }
  }
}
