import type { TypedArray } from '../api/operand.js';
import type { NestedNumbers } from '../api/tensor.js';
import { isComplex, isHalf } from '../dtype.js';
import { invalidArgument, LoglikError } from '../errors.js';
import { decode } from '../intake/convert-host.js';
import { allocateHost, STORAGE } from '../intake/typed-array.js';
import { MAX_NESTED_NUMBERS, MAX_NESTED_ROWS } from '../limits.js';
import { formatShape, nestedRows, type Shape, sizeOf } from '../shape.js';
import type { Ticket } from './faults.js';
import type { Handle } from './storage.js';

const readPromises = new WeakSet<object>();

/** A read has captured its value already, so a scope may return it. */
export function isReadPromise(value: object): boolean {
  return readPromises.has(value);
}

function prepare<M>(op: string, handle: Handle<M>): Ticket | null {
  const { runtime, storage } = handle;
  runtime.checkUsable(op, 'the tensor', handle);
  if (storage.ticket && !storage.ticket.settled) runtime.faults!.collect();
  return storage.ticket;
}

function finish<M>(op: string, handle: Handle<M>, ticket: Ticket | null, buffer: ArrayBuffer): TypedArray {
  const error = handle.runtime.faults?.report(ticket);
  if (error) throw error;
  const type = STORAGE[handle.dtype];
  const stored = allocateHost(op, type, buffer.byteLength / type.BYTES_PER_ELEMENT, buffer);
  return op === 'readBits' ? stored : decode(op, stored, handle.dtype);
}

export function read<M, T>(op: string, handle: Handle<M>, present: (values: TypedArray) => T): Promise<T> {
  const { runtime, storage } = handle;
  let delivered!: () => void;
  const delivery = new Promise<void>((resolve) => (delivered = resolve));
  const promise = new Promise<T>((resolve, reject) => {
    let ticket: Ticket | null;
    const done = (result: ArrayBuffer | LoglikError): void => {
      try {
        if (result instanceof LoglikError) throw result;
        resolve(present(finish(op, handle, ticket, result)));
      } catch (error) {
        reject(runtime.annotate(op, error));
      }
      delivered();
    };
    try {
      ticket = prepare(op, handle);
      if (storage.bytes > 0) runtime.driver.read(storage.memory, storage.bytes, done);
      else void Promise.all([runtime.faults?.settled, runtime.lastRead]).then(() => done(new ArrayBuffer(0)));
      runtime.lastRead = delivery;
    } catch (error) {
      reject(runtime.annotate(op, error));
    }
  });
  readPromises.add(promise);
  return promise;
}

export function readSync<M>(handle: Handle<M>): TypedArray {
  const op = 'readSync';
  const { runtime, storage } = handle;
  const { driver } = runtime;
  if (!driver.readSync) {
    throw new LoglikError('UNSUPPORTED', `${driver.name} cannot read at once; use await tensor.read()`, {
      op,
    });
  }
  try {
    const ticket = prepare(op, handle);
    if (storage.bytes > 0) return finish(op, handle, ticket, driver.readSync(storage.memory, storage.bytes));
    // An empty result has a ticket to wait for only when an op made it, and its block is then never empty.
    if (ticket && storage.block) driver.readSync(storage.memory, 1);
    return finish(op, handle, ticket, new ArrayBuffer(0));
  } catch (error) {
    throw runtime.annotate(op, error);
  }
}

function toNumber(op: string, value: number | bigint): number {
  if (typeof value === 'number' || Number.isSafeInteger(Number(value))) return Number(value);
  throw invalidArgument(op, `the tensor holds ${value}, which no number holds exactly; use read()`);
}

export function readItem<M>(handle: Handle<M>): Promise<number> {
  const { dtype, shape, size } = handle;
  if (size === 1 && !isComplex(dtype)) return read('item', handle, (values) => toNumber('item', values[0]!));
  const found = `${dtype} ${formatShape(shape)}`;
  return Promise.reject(
    invalidArgument('item', `the tensor must hold one real number, got ${found}; use read()`),
  );
}

export function readBits<M>(handle: Handle<M>): Promise<Uint16Array> {
  if (isHalf(handle.dtype)) return read('readBits', handle, (bits) => bits as Uint16Array);
  return Promise.reject(
    invalidArgument('readBits', `the tensor must be float16 or bfloat16, got ${handle.dtype}; use read()`),
  );
}

function nest(values: TypedArray, shape: Shape): NestedNumbers {
  let next = 0;
  const build = (axis: number): NestedNumbers =>
    axis === shape.length
      ? toNumber('toArray', values[next++]!)
      : Array.from({ length: shape[axis]! }, () => build(axis + 1));
  return build(0);
}

export function readNested<M>(handle: Handle<M>): Promise<NestedNumbers> {
  const shape = isComplex(handle.dtype) ? [...handle.shape, 2] : handle.shape;
  if (sizeOf(shape) > MAX_NESTED_NUMBERS || nestedRows(shape) > MAX_NESTED_ROWS) {
    const limit = `${MAX_NESTED_NUMBERS} numbers and ${MAX_NESTED_ROWS} nested rows`;
    const rule = `the shape ${formatShape(shape)} has more entries than the limit of ${limit}; use read()`;
    return Promise.reject(new LoglikError('UNSUPPORTED', rule, { op: 'toArray' }));
  }
  return read('toArray', handle, (values) => nest(values, shape));
}
