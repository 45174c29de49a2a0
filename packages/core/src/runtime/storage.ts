import type { TypedArray } from '../api/operand.js';
import type { Driver } from '../driver.js';
import type { Dtype } from '../dtype.js';
import type { Shape } from '../shape.js';
import type { FaultLog, Ticket } from './faults.js';
import type { Block } from './idle-blocks.js';

/** The memory behind a tensor and its reshapes. */
export interface Storage<M> {
  readonly memory: M;
  readonly bytes: number;
  /** `null` if the memory is the caller's. */
  readonly block: Block<M> | null;
  /** The host memory that was borrowed, which the caller can detach at any time. */
  readonly view: TypedArray | null;
  handles: number;
  /** Of the call that last wrote it. */
  ticket: Ticket | null;
  /** Other code has its buffer or pointer, so only `dispose()` may free it. */
  handedOff: boolean;
}

/** What a tensor needs of the runtime that made it. */
export interface TensorOwner<M> {
  readonly driver: Driver<M>;
  readonly faults: FaultLog<M> | null;
  /** Settles with the last read that was started. */
  lastRead: Promise<unknown>;
  checkUsable(op: string, name: string, handle: Handle<M>): void;
  /** A new tensor on `storage`. */
  open(storage: Storage<M>, shape: Shape, dtype: Dtype): object;
  release(handle: Handle<M>): void;
  /** Names the op in a driver's error, and makes room after it has run out of memory. */
  annotate(op: string, error: unknown): unknown;
}

/** A tensor's state. It outlives the tensor object, so that a dropped tensor can be freed. */
export interface Handle<M> {
  readonly runtime: TensorOwner<M>;
  readonly storage: Storage<M>;
  readonly shape: Shape;
  readonly size: number;
  readonly dtype: Dtype;
  disposed: boolean;
  /** Registered with the finalizer. Tensors inside a scope need not be. */
  watched: boolean;
}

export function newStorage<M>(
  memory: M,
  bytes: number,
  block: Block<M> | null,
  view: TypedArray | null,
): Storage<M> {
  return { memory, bytes, block, view, handles: 0, ticket: null, handedOff: false };
}
