import { describe, invalidArgument } from '@loglik/core/backend';
import { roundUp } from '../arithmetic.js';
import type { Check, Monitor } from './check.js';
import { COPY_DST, COPY_SRC, STORAGE } from './flags.js';

export interface Memory {
  readonly buffer: GPUBuffer;
  /** What kernels may touch. A multiple of 64, unless the buffer is wrapped. */
  readonly bytes: number;
  /** Names its buffer, without keeping it alive. */
  readonly id: number;
  /** Absent if it is wrapped. */
  readonly allocation?: Check;
  /** The checks of the work that its contents came from. */
  history: readonly Check[];
  /** Other code has its buffer, and may destroy or map it. */
  isShared: boolean;
  /** Set when work on a shared buffer is refused. */
  isSuspect?: boolean;
}

/** Whether it ends within a 16-byte group, past which lies nothing, or the owner's data. */
export function isRagged(memory: Memory | null): boolean {
  return memory !== null && memory.bytes % 16 !== 0;
}

export function checksOf({ allocation, history }: Memory): readonly Check[] {
  return allocation ? [allocation, ...history] : history;
}

/** Browsers stage each write in shared memory, which is scarcer than the GPU's. */
const MAX_WRITE_BYTES = 64 << 20;

export class Allocator {
  readonly #device: GPUDevice;
  readonly #monitor: Monitor;
  readonly #exposed = new WeakMap<GPUBuffer, Memory>();
  readonly #wrappedIds = new WeakMap<GPUBuffer, number>();
  #nextId = 0;

  constructor(device: GPUDevice, monitor: Monitor) {
    this.#device = device;
    this.#monitor = monitor;
  }

  allocate(bytes: number, usage = STORAGE | COPY_SRC | COPY_DST): Memory {
    this.#monitor.throwIfLost();
    const [buffer, allocation] = this.#monitor.watch(['out-of-memory', 'validation'], () =>
      this.#device.createBuffer({ label: 'loglik', size: bytes, usage }),
    );
    return { buffer, bytes, id: this.#nextId++, allocation, history: [], isShared: false };
  }

  upload(memory: Memory, bytes: Uint8Array): void {
    this.#monitor.throwIfLost();
    const { queue } = this.#device;
    const whole = bytes.length - (bytes.length % 4);
    const write = (): void => {
      for (let at = 0; at < whole; at += MAX_WRITE_BYTES) {
        const part = bytes.subarray(at, Math.min(whole, at + MAX_WRITE_BYTES));
        // Dawn aborts the process on a view of a SharedArrayBuffer.
        const unshared = part.buffer instanceof ArrayBuffer ? part : part.slice();
        queue.writeBuffer(memory.buffer, at, unshared as Uint8Array<ArrayBuffer>);
      }
      if (whole === bytes.length) return;
      const lastWord = new Uint8Array(4);
      lastWord.set(bytes.subarray(whole));
      queue.writeBuffer(memory.buffer, whole, lastWord);
    };
    memory.history = [];
    if (memory.isShared) memory.history = [watchShared(this.#monitor, [memory], write)];
    else write();
  }

  expose(memory: Memory): GPUBuffer {
    memory.isShared = true;
    if (memory.allocation) this.#exposed.set(memory.buffer, memory);
    return memory.buffer;
  }

  wrap(handle: unknown, bytes: number): Memory {
    const buffer = handle as GPUBuffer;
    if (typeof buffer?.mapAsync !== 'function') {
      throw invalidArgument('wrap', `buffer must be a GPUBuffer, got ${describe(handle)}`);
    }
    if (!(buffer.usage & STORAGE)) throw invalidArgument('wrap', 'buffer must have the usage STORAGE');
    const needed = roundUp(bytes, 4);
    if (buffer.size < needed) {
      throw invalidArgument(
        'wrap',
        `buffer has ${buffer.size} bytes, but that shape and dtype need ${needed}`,
      );
    }
    const exposed = this.#exposed.get(buffer);
    const id = this.#wrappedIds.get(buffer) ?? this.#nextId++;
    this.#wrappedIds.set(buffer, id);
    return { buffer, bytes, id, history: exposed ? checksOf(exposed) : [], isShared: true };
  }
}

/** Checks calls on `memories`, and keeps the shared ones out of the pool if they are refused. */
export function watchShared(monitor: Monitor, memories: readonly Memory[], calls: () => void): Check {
  const [, check] = monitor.watch(['validation'], calls);
  void check.settled.then(() => {
    if (check.error) for (const memory of memories) memory.isSuspect ||= memory.isShared;
  });
  return check;
}
