import type { Dtype } from '@loglik/core';
import { bfloat16Bits, float16Bits, isComplex, roundAll } from './precision.js';

export type Shape = readonly number[];

/** A tensor's exact values in float64, with complex ones interleaved. */
export interface HostArray {
  readonly shape: Shape;
  readonly dtype: Dtype;
  readonly data: Float64Array;
}

export type TypedArray = Float32Array | Float64Array | Uint16Array | Uint8Array | Int32Array | BigInt64Array;

/** The `{ data, shape, dtype }` form of an operand. */
export interface Encoded {
  readonly shape: Shape;
  readonly dtype: Dtype;
  readonly data: TypedArray;
}

export const sizeOf = (shape: Shape): number => shape.reduce((product, size) => product * size, 1);

export const sameShape = (a: Shape, b: Shape): boolean =>
  a.length === b.length && a.every((size, axis) => size === b[axis]);

export const isHostArray = (value: unknown): value is HostArray =>
  typeof value === 'object' && value !== null && 'data' in value;

export function zeros(shape: Shape, dtype: Dtype): HostArray {
  return { shape, dtype, data: new Float64Array(sizeOf(shape) * (isComplex(dtype) ? 2 : 1)) };
}

/** An array of `valueAt(i)`, rounded to the dtype. */
export function generate(shape: Shape, dtype: Dtype, valueAt: (index: number) => number): HostArray {
  const array = zeros(shape, dtype);
  for (let i = 0; i < array.data.length; i++) array.data[i] = valueAt(i);
  roundAll(dtype, array.data);
  return array;
}

export function fromValues(shape: Shape, dtype: Dtype, values: ArrayLike<number>): HostArray {
  return generate(shape, dtype, (i) => values[i % values.length]!);
}

export const floats = (shape: Shape, values: number[]): HostArray => fromValues(shape, 'float32', values);
export const integers = (shape: Shape, values: number[]): HostArray => fromValues(shape, 'int32', values);

export function broadcastShapes(a: Shape, b: Shape): Shape {
  const rank = Math.max(a.length, b.length);
  return Array.from({ length: rank }, (_, axis) => {
    const size = a[axis - rank + a.length] ?? 1;
    return size === 1 ? (b[axis - rank + b.length] ?? 1) : size;
  });
}

/** For each element of `shape`, its index in an array of shape `from` that is broadcast to it. */
export function broadcastIndices(shape: Shape, from: Shape): Int32Array {
  const indices = new Int32Array(sizeOf(shape));
  let filled = 1;
  let stride = 1;
  for (let back = 1; back <= shape.length && indices.length > 0; back++) {
    const size = shape.at(-back)!;
    const step = (from.at(-back) ?? 1) === 1 ? 0 : stride;
    for (let i = filled; i < filled * size; i++) indices[i] = indices[i - filled]! + step;
    filled *= size;
    if (step !== 0) stride *= size;
  }
  return indices;
}

const STORAGE = {
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  complex64: Float32Array,
  complex128: Float64Array,
  uint8: Uint8Array,
  int32: Int32Array,
  int64: BigInt64Array,
} as const;

/** The array in its dtype's own storage, as a view that starts `lead` values into its buffer. */
export function encode({ shape, dtype, data: values }: HostArray, lead = 0): Encoded {
  const data = new STORAGE[dtype](lead + values.length).subarray(lead);
  if (data instanceof BigInt64Array) {
    for (let i = 0; i < values.length; i++)
      data[i] = values[i] === 2 ** 63 ? 2n ** 63n - 1n : BigInt(values[i]!);
  } else if (data instanceof Uint16Array) {
    if (dtype === 'float16') for (let i = 0; i < values.length; i++) data[i] = float16Bits(values[i]!);
    else for (let i = 0; i < values.length; i++) data[i] = bfloat16Bits(values[i]!);
  } else {
    data.set(values);
  }
  return { shape, dtype, data };
}
