import { isList, readNumbers } from '../data/numbers.js';
import { asColumn, refuseValue } from '../data/table.js';
import { counted, invalidData } from '../fit/errors.js';
import { type Moments, momentsOf } from '../math/moments.js';

export interface Series {
  /** What messages call it. */
  readonly name: string;
  /** From its first value on, with NaN where one is missing. */
  readonly values: Float64Array;
  /** How many missing values came before that. */
  readonly skipped: number;
  readonly moments: Moments;
}

/** Rows of one number each are one series. */
export function isMany(y: unknown): y is readonly unknown[] {
  const isObject = (entry: unknown): boolean => typeof entry === 'object' && entry !== null;
  const isSeries = (entry: unknown): boolean =>
    isList(entry) || (isObject(entry) && 'shape' in (entry as object));
  return Array.isArray(y) && isSeries(y[0]) && !y.every((entry) => isList(entry) && entry.length === 1);
}

export async function readSeries(op: string, name: string, given: unknown): Promise<Float64Array> {
  return asColumn(op, name, await readNumbers(op, name, given), '; pass many series as an array of them');
}

export function checkSeries(op: string, name: string, values: Float64Array): Series {
  for (let t = 0; t < values.length; t++)
    if (Math.abs(values[t]!) === Infinity)
      refuseValue(op, name, { shape: [], values }, t, 'finite, or missing');
  const moments = momentsOf(values);
  if (moments.count === 0) throw invalidData(op, `${name} has no values`);
  const skipped = values.findIndex((value) => !Number.isNaN(value));
  return { name, values: skipped > 0 ? values.subarray(skipped) : values, skipped, moments };
}

export function checkEnough(op: string, { name, moments }: Series, needed: number, model: string): void {
  if (moments.count >= needed) return;
  throw invalidData(
    op,
    `${name} has ${counted(moments.count, 'value')}, and ${model} needs at least ${needed}`,
  );
}

/** Whether errors of this size are only the rounding of the series, and of a path that is followed along it. */
export function isRounding(size: number, { values, moments }: Series): boolean {
  return size <= 16 * Number.EPSILON * (Math.abs(moments.mean) + values.length * moments.spread);
}

export const EXACT_FIT =
  'The series follows the model exactly, as a constant one does, so its variance is 0 and its forecasts have no band.';

/** Puts the places that were skipped back in front, as NaN. */
export function withSkipped(values: Float64Array, skipped: number): Float64Array {
  if (skipped === 0) return values;
  const out = new Float64Array(skipped + values.length).fill(NaN);
  out.set(values, skipped);
  return out;
}
