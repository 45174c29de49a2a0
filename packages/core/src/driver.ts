import type { TypedArray } from './api/operand.js';
import type { Dtype } from './dtype.js';
import type { LoglikError } from './errors.js';
import type { Fault, FusedKernels, Kernels, PlanExtension, Product } from './plans/index.js';

export interface BackendInfo {
  /** The processor or adapter, in words. */
  readonly device: string;
  readonly engine: string;
  /** The size of the largest tensor. */
  readonly maxTensorBytes: number;
  readonly [more: string]: unknown;
}

/**
 * What a backend supplies: memory of its own type `M`, and kernels on it. Core does the rest.
 * Work takes effect in the order of the calls. Failures are thrown as `LoglikError`.
 */
export interface Driver<M> {
  readonly name: string;
  readonly info: BackendInfo;
  /** The dtypes that its memory and kernels take. */
  readonly dtypes: readonly Dtype[];
  readonly defaultDtype: 'float32' | 'float64';
  readonly kernels: Kernels<M>;
  /** The optional fields of plans that its kernels honour. A call that needs another is `UNSUPPORTED`. */
  readonly extensions?: readonly PlanExtension[];
  readonly fused?: Partial<FusedKernels<M>>;
  /** How many terms of a product one part should take. Less than its depth has core split the product. */
  partDepth?(product: Product<M>): number;
  /** How much workspace an op that core composes in chunks should take. Default 64 MiB. */
  readonly chunkBytes?: number;
  /** The cap on freed memory that core's pool keeps for reuse. */
  readonly maxIdleBytes: number;

  /**
   * Present when kernels run after the call returns: they then record a fault in their plan's slot.
   * Absent when kernels finish within the call: they then return it, and slots are `null`.
   */
  readonly faultFormat?: {
    /** A power of two, up to 32. */
    readonly bytes: number;
    decode(page: DataView, offset: number): Fault | undefined;
  };

  /** Present when tensors can be handed to and from other code on the device. */
  readonly handOff?: {
    /** The name of the tensor's property, and of the key in `wrap`'s source. */
    readonly property: 'buffer' | 'pointer';
    expose(memory: M): unknown;
    /** Checks the caller's handle and borrows it. Core never frees the result. */
    wrap(handle: unknown, bytes: number, dtype: Dtype): M;
  };

  /** Called when an op, which may run several kernels, has run its last: the moment to submit them. */
  flush?(): void;

  /** `bytes` is a positive multiple of 64. On `OUT_OF_MEMORY` core empties its pool and tries again. */
  allocate(bytes: number): M;
  /** Queued work may still be using the memory. */
  free(memory: M): void;
  /** `false` keeps memory out of the pool, as for an allocation that turned out to have failed. */
  isReusable?(memory: M): boolean;
  /** Copies `bytes`, of any positive length, to the start of `memory`, and has finished with them on return. */
  upload(memory: M, bytes: Uint8Array): void;
  /**
   * Host memory as device memory, with no copy: serves operands and `wrap({ data })`.
   * Core never frees the result, and checks that the view is still attached before each kernel.
   */
  borrow?(bytes: Uint8Array): M;
  /** These two stand in past 4 GiB, where Node 20 has no `Uint8Array`. */
  uploadLarge?(memory: M, data: TypedArray): void;
  borrowLarge?(data: TypedArray): M;
  /**
   * Host logits as memory that its kernel takes in pieces, or `null` to have them uploaded. Core offers those of
   * `scoreTokens`, and of `crossEntropy` and `klDivergence` without a gradient.
   */
  leaveOnHost?(data: TypedArray): M | null;
  /**
   * The bytes from the start of `a` to the start of `b`, or `undefined` if they cannot overlap.
   * Core asks only when one of them is borrowed or wrapped.
   */
  distance?(a: M, b: M): number | undefined;

  /**
   * Captures the first `bytes` (positive) as they are after the work so far, and calls `done` once with a fresh
   * buffer of exactly that length, now or later. Reads complete in the order of the calls.
   */
  read(memory: M, bytes: number, done: (result: ArrayBuffer | LoglikError) => void): void;
  /** The same at once. It first completes every earlier `read`. */
  readSync?(memory: M, bytes: number): ArrayBuffer;
  /** Completes those reads that have finished, without waiting, for loops that never yield. */
  poll?(): void;
  sync(): Promise<void>;
  /** Core has freed its memory by now. Reads in flight still complete, and the process can then exit. */
  dispose(): void;
}
