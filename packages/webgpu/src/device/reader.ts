import { LoglikError } from '@loglik/core';
import { invalidArgument } from '@loglik/core/backend';
import { powerOfTwoAbove, roundUp } from '../arithmetic.js';
import { deviceLost, type Check, type Monitor } from './check.js';
import { COPY_DST, COPY_SRC, MAP_READ } from './flags.js';
import { checksOf, watchShared, type Allocator, type Memory } from './memory.js';

const MAX_KEPT_BYTES = 16 << 20;
const MAX_KEPT_BUFFERS = 32;

/** Brings bytes back to the host, through staging buffers that it keeps for reuse. */
export class Reader {
  readonly #device: GPUDevice;
  readonly #monitor: Monitor;
  readonly #allocator: Allocator;
  readonly #idle: Memory[] = [];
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
    const staging = this.#takeStaging(size);
    const copy = (): void => {
      const encoder = this.#device.createCommandEncoder();
      encoder.copyBufferToBuffer(memory.buffer, 0, staging.buffer, 0, size);
      this.#device.queue.submit([encoder.finish()]);
    };
    const checks: Check[] = [
      ...checksOf(memory),
      ...checksOf(staging),
      watchShared(this.#monitor, [memory], copy),
    ];
    try {
      const refusal = await staging.buffer.mapAsync(MAP_READ, 0, size).then(
        () => undefined,
        (cause: unknown) => deviceLost(cause instanceof Error ? cause.message : String(cause)),
      );
      const failure = await this.#monitor.report(checks);
      const error = this.#monitor.lost ?? failure ?? refusal;
      if (error) throw error;
      // Destroying the device unmaps its buffers.
      if (staging.buffer.mapState !== 'mapped') throw deviceLost('destroyed');
      const result = staging.buffer.getMappedRange(0, size).slice(0, bytes);
      staging.buffer.unmap();
      this.#keep(staging);
      return result;
    } catch (error) {
      staging.buffer.destroy();
      throw error;
    }
  }

  #takeStaging(size: number): Memory {
    const bytes = size > MAX_KEPT_BYTES ? size : powerOfTwoAbove(Math.max(size, 256));
    const at = this.#idle.findLastIndex((staging) => staging.bytes === bytes);
    return at < 0 ? this.#allocator.allocate(bytes, MAP_READ | COPY_DST) : this.#idle.splice(at, 1)[0]!;
  }

  #keep(staging: Memory): void {
    this.#idle.push(staging);
    let kept = this.#idle.reduce((total, { bytes }) => total + bytes, 0);
    while (kept > MAX_KEPT_BYTES || this.#idle.length > MAX_KEPT_BUFFERS) {
      const oldest = this.#idle.shift()!;
      kept -= oldest.bytes;
      oldest.buffer.destroy();
    }
  }
}
