import type { TypedArray } from '../api/operand.js';
import { type Dtype, isHalf } from '../dtype.js';
import { invalidArgument, LoglikError } from '../errors.js';

export interface ArrayType {
  new (length: number): TypedArray;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): TypedArray;
  readonly BYTES_PER_ELEMENT: number;
}

/** The array that holds a dtype's bytes. */
export const STORAGE: Readonly<Record<Dtype, ArrayType>> = {
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  complex64: Float32Array,
  complex128: Float64Array,
  uint8: Uint8Array,
  int32: Int32Array,
  int64: BigInt64Array,
};

export interface ArrayKind {
  readonly type: ArrayType;
  /** The narrowest dtype that holds its values. */
  readonly dtype: Dtype;
}

const KINDS = new Map<unknown, ArrayKind>([
  ['Float32Array', { type: Float32Array, dtype: 'float32' }],
  ['Float64Array', { type: Float64Array, dtype: 'float64' }],
  ['Float16Array', { type: Uint16Array, dtype: 'float16' }],
  ['Uint8Array', { type: Uint8Array, dtype: 'uint8' }],
  ['Uint8ClampedArray', { type: Uint8Array, dtype: 'uint8' }],
  ['Int8Array', { type: Int8Array, dtype: 'int32' }],
  ['Int16Array', { type: Int16Array, dtype: 'int32' }],
  ['Uint16Array', { type: Uint16Array, dtype: 'int32' }],
  ['Int32Array', { type: Int32Array, dtype: 'int32' }],
  ['Uint32Array', { type: Uint32Array, dtype: 'int64' }],
  ['BigInt64Array', { type: BigInt64Array, dtype: 'int64' }],
  ['BigUint64Array', { type: BigUint64Array, dtype: 'int64' }],
]);

// The built-in getters work across realms, and a subclass cannot make them lie.
function builtIn<T>(key: PropertyKey): (this: unknown) => T {
  return Object.getOwnPropertyDescriptor(Object.getPrototypeOf(Uint8Array.prototype), key)!.get!;
}
const tagOf = builtIn<string | undefined>(Symbol.toStringTag);
const bufferOf = builtIn<ArrayBufferLike>('buffer');
const offsetOf = builtIn<number>('byteOffset');
const lengthOf = builtIn<number>('length');

/** `undefined` for anything but a typed array. */
export function kindOf(value: unknown): ArrayKind | undefined {
  return KINDS.get(tagOf.call(value));
}

/** A view of our own, whose length is fixed and which no caller can reach. */
export function privateView(op: string, name: string, value: unknown, { type }: ArrayKind): TypedArray {
  try {
    return new type(bufferOf.call(value), offsetOf.call(value), lengthOf.call(value));
  } catch {
    throw detached(op, name);
  }
}

function detached(op: string, name: string): LoglikError {
  return invalidArgument(op, `the ArrayBuffer of ${name} has been detached or shrunk`);
}

/**
 * For a view of our own that was not empty. Its length is not enough: once Node 20's optimiser has seen a resizable
 * buffer, it can give a detached view's old length.
 */
export function checkAttached(op: string, name: string, view: TypedArray): void {
  if (view.length === 0 || view.buffer.byteLength === 0) throw detached(op, name);
}

/** Whether an array of this kind holds the bytes of `dtype`, rather than values to convert. */
export function stores(kind: ArrayKind, dtype: Dtype): boolean {
  return kind.type === STORAGE[dtype] && (!isHalf(kind.dtype) || kind.dtype === dtype);
}

/** A fresh array, or a view of `buffer`. */
export function allocateHost(op: string, type: ArrayType, length: number, buffer?: ArrayBuffer): TypedArray {
  try {
    return buffer ? new type(buffer, 0, length) : new type(length);
  } catch (cause) {
    const bytes = length * type.BYTES_PER_ELEMENT;
    throw new LoglikError('OUT_OF_MEMORY', `the host has no typed array of ${bytes} bytes to give`, {
      op,
      cause,
    });
  }
}
