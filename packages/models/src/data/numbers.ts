import type { Operand, Tensor, TypedArray } from '@loglik/core';
import { describe, invalidArgument, isComplex, readHostValues } from '@loglik/core/backend';
import type { Floats } from '../fit/device.js';

type Value = number | bigint | boolean | null | undefined;

/** Any operand, or plain rows or a plain column that may hold booleans. */
export type Data = Operand | readonly (Value | TypedArray | readonly Value[])[];

/** An array of series, each of any length. */
export type ManySeries = readonly (Exclude<Operand, number | readonly unknown[]> | readonly Value[])[];

export interface Numbers {
  readonly shape: readonly number[];
  /** A private copy, with NaN where a value is missing. It is `float32` only if the caller's was no wider. */
  readonly values: Floats;
}

function isTensor(value: unknown): value is Tensor {
  return typeof value === 'object' && value !== null && Symbol.for('loglik.tensor') in value;
}

export function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && 'length' in value);
}

export function placeOf(name: string, shape: readonly number[], index: number): string {
  if (shape.length < 2) return `${name} at row ${index}`;
  const columns = shape.at(-1)!;
  return `${name} at row ${Math.floor(index / columns)}, column ${index % columns}`;
}

function remedyFor(value: unknown): string {
  if (typeof value === 'string')
    return value.trim() === ''
      ? '; write a blank as null'
      : '; convert text with Number(), and leave out a header';
  if (value instanceof Date) return '; convert a Date with getTime()';
  if (isList(value)) return '; every row must be a number, or every row an array of numbers';
  return typeof value === 'object' ? '; pass each row as an array of its numbers' : '';
}

function readPlain(op: string, name: string, rows: readonly unknown[]): Numbers {
  const [first] = rows;
  const shape = isList(first) ? [rows.length, first.length] : [rows.length];
  const columns = shape[1] ?? 1;
  const isNarrow = first instanceof Float32Array && rows.every((row) => row instanceof Float32Array);
  const values = new (isNarrow ? Float32Array : Float64Array)(rows.length * columns);

  function copy(row: ArrayLike<unknown>, start: number): void {
    for (let j = 0; j < row.length; j++) {
      const value = row[j];
      if (typeof value === 'number') values[start + j] = value;
      else if (value === null || value === undefined) values[start + j] = NaN;
      else if (typeof value === 'boolean' || typeof value === 'bigint') values[start + j] = Number(value);
      else {
        const place = placeOf(name, shape, start + j);
        throw invalidArgument(op, `${place} must be a number, got ${describe(value)}${remedyFor(value)}`);
      }
    }
  }

  if (shape.length === 1) copy(rows, 0);
  else {
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i];
      if (!isList(row) || row.length !== columns) {
        const found = isList(row) ? row.length : describe(row);
        throw invalidArgument(
          op,
          `${name} at row ${i} must have ${columns} numbers, as row 0 has, got ${found}`,
        );
      }
      copy(row, i * columns);
    }
  }
  return { shape, values };
}

function floatsOf(values: TypedArray): Floats {
  if (values instanceof Float32Array) return new Float32Array(values);
  if (values instanceof BigInt64Array || values instanceof BigUint64Array)
    return Float64Array.from(values as ArrayLike<bigint>, Number);
  return new Float64Array(values);
}

/** It captures the data before it first waits, so the caller may change it once the call returns. */
export async function readNumbers(op: string, name: string, given: unknown): Promise<Numbers> {
  if (Array.isArray(given)) return readPlain(op, name, given);
  const { shape, dtype, values } = isTensor(given)
    ? { shape: given.shape, dtype: given.dtype, values: await given.read() }
    : hasPlainData(given)
      ? readHostValues(op, name, { ...given, data: readPlain(op, `${name}.data`, given.data).values })
      : readHostValues(op, name, given);
  if (dtype && isComplex(dtype)) throw invalidArgument(op, `${name} must be real, got ${dtype}`);
  return { shape, values: floatsOf(values) };
}

/** Core would refuse the nulls in it. */
function hasPlainData(given: unknown): given is { data: unknown[] } {
  return Array.isArray(Object.getOwnPropertyDescriptor(given ?? {}, 'data')?.value);
}
