import type { TypedArray } from '../api/operand.js';
import { type Dtype, type IntegerDtype, isComplex, isHalf, isInteger } from '../dtype.js';
import { invalidArgument } from '../errors.js';
import { narrow, widen } from '../half.js';
import { allocateHost, STORAGE } from './typed-array.js';

const INTEGER_RANGE: Readonly<Record<IntegerDtype, readonly [least: number, beyond: number]>> = {
  uint8: [0, 256],
  int32: [-(2 ** 31), 2 ** 31],
  int64: [-(2 ** 63), 2 ** 63],
};

/** The values of an array that stores `dtype`. */
export function decode(op: string, data: TypedArray, dtype: Dtype | null): TypedArray {
  if (dtype === null || !isHalf(dtype)) return data;
  const values = allocateHost(op, Float32Array, data.length) as Float32Array;
  widen(data as Uint16Array, dtype, values);
  return values;
}

function asNumbers(op: string, values: TypedArray): ArrayLike<number> {
  if (!(values instanceof BigInt64Array || values instanceof BigUint64Array)) return values;
  const numbers = allocateHost(op, Float64Array, values.length) as Float64Array;
  for (let i = 0; i < values.length; i++) numbers[i] = Number(values[i]);
  return numbers;
}

function encodeIntegers(
  op: string,
  name: string,
  values: TypedArray,
  dtype: IntegerDtype,
  out: TypedArray,
): void {
  const [least, beyond] = INTEGER_RANGE[dtype];
  for (let i = 0; i < values.length; i++) {
    const value = values[i]!;
    if (!(value >= least && value < beyond && (typeof value === 'bigint' || Number.isInteger(value)))) {
      throw invalidArgument(
        op,
        `${name} must hold whole numbers that fit ${dtype}, got ${value} at index ${i}`,
      );
    }
    out[i] = dtype === 'int64' ? BigInt(value) : Number(value);
  }
}

/** Stores values, one to a part, as `dtype`. Floats round; integers must be exact. */
export function encode(op: string, name: string, values: TypedArray, dtype: Dtype): TypedArray {
  const out = allocateHost(op, STORAGE[dtype], values.length);
  if (isInteger(dtype)) encodeIntegers(op, name, values, dtype, out);
  else if (isHalf(dtype)) narrow(asNumbers(op, values), dtype, out as Uint16Array);
  else (out as Float64Array).set(asNumbers(op, values));
  return out;
}

/** Converts stored data. Plain numbers, whose dtype is `null`, are held as float64. */
export function convertHost(
  op: string,
  name: string,
  data: TypedArray,
  from: Dtype | null,
  to: Dtype,
): TypedArray {
  if ((from ?? 'float64') === to) return data;
  const values = decode(op, data, from);
  if (!isComplex(to) || (from !== null && isComplex(from))) return encode(op, name, values, to);
  const reals = asNumbers(op, values);
  const pairs = allocateHost(op, STORAGE[to], 2 * reals.length) as Float64Array;
  for (let i = 0; i < reals.length; i++) pairs[2 * i] = reals[i]!;
  return pairs;
}
