import type { LoglikError } from '@loglik/core';
import type { NativeDevice, Pointer } from './addon.js';
import { fromDriver } from './errors.js';

export const STAGING_BYTES = 4 * 2 ** 20;

const NOTHING = new ArrayBuffer(0);

type Done = (result: ArrayBuffer | LoglikError) => void;

interface Read {
  readonly event: number;
  readonly bytes: number;
  /** Where the value waits: on the device if `snapshot` is not 0, else at `offset` of the staging memory. */
  readonly snapshot: Pointer;
  readonly offset: number;
  /** `null` once it has been called. */
  done: Done | null;
  next: Read | null;
}

/**
 * Reads in order, without blocking the event loop. A small value is copied to pinned memory by the stream. A large one
 * is copied aside on the device, and a worker thread brings it over. One worker waits at a time, for the oldest read.
 */
export class Reads {
  readonly #native: NativeDevice;
  readonly #idleEvents: number[] = [];
  #first: Read | null = null;
  #last: Read | null = null;
  #awaited: Read | null = null;
  #stagedBytes = 0;
  #onDrained: (() => void) | null = null;

  constructor(native: NativeDevice) {
    this.#native = native;
  }

  /** With no bytes, it only waits for the work so far. */
  start(from: Pointer, bytes: number, done: Done): void {
    const native = this.#native;
    const offset = this.#stagedBytes;
    let snapshot = 0;
    if (offset + bytes <= STAGING_BYTES) {
      if (bytes > 0) native.stage(offset, from, bytes);
      this.#stagedBytes += Math.ceil(bytes / 16) * 16;
    } else {
      try {
        snapshot = native.allocate(bytes);
      } catch (error) {
        // With no room for a copy, waiting is the one way left to capture the value.
        if (fromDriver(error).code === 'OUT_OF_MEMORY') return done(this.now(from, bytes));
        throw error;
      }
      native.copy(snapshot, from, bytes);
    }
    const read: Read = { event: this.#record(), bytes, snapshot, offset, done, next: null };
    if (this.#last) this.#last.next = read;
    else this.#first = read;
    this.#last = read;
    this.#awaitFirst();
  }

  now(from: Pointer, bytes: number): ArrayBuffer {
    while (this.#first) this.#completeFirst();
    const result = new ArrayBuffer(bytes);
    const isStaged = bytes <= STAGING_BYTES;
    if (isStaged) this.#native.stage(0, from, bytes);
    const event = this.#record();
    this.#idleEvents.push(event);
    this.#native.fetch(event, isStaged ? NOTHING : result, from);
    if (isStaged) this.#native.readStaged(0, result);
    return result;
  }

  /** Completes the reads that need no wait. A large one does wait for its transfer, so it is taken only if asked. */
  poll(takesLarge: boolean): void {
    for (let read = this.#first; read && (takesLarge || !read.snapshot); read = this.#first) {
      if (!this.#native.hasPassed(read.event)) return;
      this.#completeFirst();
    }
  }

  /** Calls back once the work so far and every read are over. Start no read after this. */
  whenDrained(callback: () => void): void {
    try {
      this.start(0, 0, () => {});
    } catch {
      // A lost device has no work left to wait for.
    }
    this.#onDrained = callback;
    this.#awaitFirst();
  }

  #record(): number {
    const event = this.#idleEvents.pop() ?? this.#native.createEvent();
    this.#native.record(event);
    return event;
  }

  #awaitFirst(): void {
    const read = this.#first;
    if (this.#awaited) return;
    if (!read) return this.#onDrained?.();
    let fetched: ArrayBuffer;
    try {
      fetched = read.snapshot ? new ArrayBuffer(read.bytes) : NOTHING;
    } catch (error) {
      this.#deliver(read, fromDriver(error));
      return this.#awaitFirst();
    }
    this.#awaited = read;
    this.#native.fetchAsync(read.event, fetched, read.snapshot, (error) => {
      this.#awaited = null;
      if (!read.done) this.#release(read);
      else if (error || read.snapshot) this.#deliver(read, error ? fromDriver(error) : fetched);
      this.poll(false);
      this.#awaitFirst();
    });
  }

  #completeFirst(): void {
    const read = this.#first!;
    let result: ArrayBuffer | LoglikError;
    try {
      const bytes = new ArrayBuffer(read.bytes);
      this.#native.fetch(read.event, read.snapshot ? bytes : NOTHING, read.snapshot);
      if (!read.snapshot && read.bytes > 0) this.#native.readStaged(read.offset, bytes);
      result = bytes;
    } catch (error) {
      result = fromDriver(error);
    }
    this.#deliver(read, result);
  }

  #deliver(read: Read, result: ArrayBuffer | LoglikError): void {
    const done = read.done!;
    read.done = null;
    this.#first = read.next;
    read.next = null;
    if (!this.#first) {
      this.#last = null;
      this.#stagedBytes = 0;
    }
    // The worker may still be using its event and snapshot.
    if (read !== this.#awaited) this.#release(read);
    done(result);
  }

  #release({ event, snapshot }: Read): void {
    this.#idleEvents.push(event);
    if (snapshot) this.#native.free(snapshot);
  }
}
