import { describe, invalidArgument } from '@loglik/core/backend';
import type { Floats } from '../fit/device.js';
import { counted, invalidData } from '../fit/errors.js';
import type { Rule } from '../fit/options.js';
import { type Numbers, placeOf, readNumbers } from './numbers.js';

export interface Table {
  readonly rows: number;
  readonly columns: number;
  /** Row-major, and the reader's own. */
  readonly values: Floats;
}

export function refuseValue(
  op: string,
  name: string,
  { shape, values }: Numbers,
  index: number,
  rule: string,
): never {
  const found = Number.isNaN(values[index]) ? 'a missing value; drop that row or fill it in' : values[index];
  throw invalidData(op, `${placeOf(name, shape, index)} must be ${rule}, got ${found}`, index);
}

/** It reads the exponents' bits, which is several times as fast as comparing floats. */
function checkFinite(op: string, name: string, numbers: Numbers): void {
  const { buffer, byteOffset, byteLength, BYTES_PER_ELEMENT } = numbers.values;
  const words = new Int32Array(buffer, byteOffset, byteLength / 4);
  const stride = BYTES_PER_ELEMENT / 4;
  const exponent = stride === 1 ? 0x7f80_0000 : 0x7ff0_0000;
  for (let at = stride - 1; at < words.length; at += stride)
    if ((words[at]! & exponent) === exponent)
      refuseValue(op, name, numbers, Math.floor(at / stride), 'a finite number');
}

/** A flat array is one column. Where a model has several, it is one row. */
function asTable(op: string, name: string, { shape, values }: Numbers, columns?: number): Table {
  if (shape.length > 2)
    throw invalidArgument(
      op,
      `${name} must be rows of numbers, or one column, got the shape [${shape.join(', ')}]`,
    );
  if (columns === undefined) return { rows: shape[0] ?? 1, columns: shape[1] ?? 1, values };
  if (shape.length < 2 && values.length === 0) return { rows: 0, columns, values };
  const found = shape[1] ?? (columns === 1 ? 1 : values.length);
  if (found !== columns) {
    const what = shape.length === 2 ? found : `a flat array of ${found}`;
    throw invalidArgument(op, `${name} must have ${counted(columns, 'column')}, as in the fit, got ${what}`);
  }
  return { rows: shape.length === 2 ? shape[0]! : values.length / columns, columns, values };
}

export async function readTable(op: string, name: string, given: unknown, columns?: number): Promise<Table> {
  const numbers = await readNumbers(op, name, given);
  const table = asTable(op, name, numbers, columns);
  checkFinite(op, name, numbers);
  return table;
}

export function asColumn(op: string, name: string, { shape, values }: Numbers, remedy = ''): Float64Array {
  if (shape.filter((size) => size !== 1).length > 1)
    throw invalidArgument(op, `${name} must be one column, got the shape [${shape.join(', ')}]${remedy}`);
  return values instanceof Float64Array ? values : new Float64Array(values);
}

export async function readColumn(
  op: string,
  name: string,
  given: unknown,
  rule?: Rule,
): Promise<Float64Array> {
  const values = asColumn(op, name, await readNumbers(op, name, given));
  const numbers = { shape: [values.length], values };
  checkFinite(op, name, numbers);
  if (rule)
    for (let i = 0; i < values.length; i++)
      if (!rule.holds(values[i]!)) refuseValue(op, name, numbers, i, rule.words);
  return values;
}

export function checkRows(
  op: string,
  name: string,
  length: number,
  tableName: string,
  { rows, columns }: Table,
): void {
  if (length === rows) return;
  const remedy = length === columns ? `; ${tableName} seems to be columns, so transpose it` : '';
  throw invalidArgument(
    op,
    `${name} has ${counted(length, 'value')}, and ${tableName} has ${counted(rows, 'row')}${remedy}`,
  );
}

export function columnOf({ rows, columns, values }: Table, column: number): Float64Array {
  const out = new Float64Array(rows);
  for (let i = 0; i < rows; i++) out[i] = values[i * columns + column]!;
  return out;
}

export function readNames(op: string, given: unknown, columns: number): string[] {
  if (given == null) return Array.from({ length: columns }, (_, j) => `x${j}`);
  if (!Array.isArray(given) || given.length !== columns) {
    const found = Array.isArray(given) ? given.length : describe(given);
    throw invalidArgument(
      op,
      `names must have a string for each of ${counted(columns, 'column')} of x, got ${found}`,
    );
  }
  return Array.from(given, (name: unknown, j) => {
    if (typeof name === 'string') return name;
    throw invalidArgument(op, `names[${j}] must be a string, got ${describe(name)}`);
  });
}
