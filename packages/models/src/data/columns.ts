import type { Floats } from '../fit/device.js';
import { pastLimit } from '../fit/errors.js';
import type { Table } from './table.js';

export interface ColumnMoments {
  readonly means: Float64Array;
  /** The root mean square about the mean. Exactly 0 for a constant column. */
  readonly spreads: Float64Array;
}

/** Variances are squares of the data, and must stay numbers. */
const WIDEST_SPREAD = 1e100;

/** A column's sums stay in registers for this many rows. */
const ROWS_A_BLOCK = 16;

export function checkSpread(op: string, name: string, spread: number): void {
  if (spread === 0 || (spread <= WIDEST_SPREAD && spread >= 1 / WIDEST_SPREAD)) return;
  throw pastLimit(
    op,
    `${name} varies by about ${spread.toExponential(0)}, outside the limit of 1e-100 to 1e100; rescale it`,
  );
}

/** One pass. Measuring from the first row keeps a large offset from costing digits. */
export function columnMoments(op: string, { rows, columns, values }: Table): ColumnMoments {
  const [means, spreads] = [new Float64Array(columns), new Float64Array(columns)];
  for (let first = 0; first < rows; first += ROWS_A_BLOCK) {
    const end = Math.min(first + ROWS_A_BLOCK, rows) * columns;
    for (let j = 0; j < columns; j++) {
      const base = values[j]!;
      let sum = 0;
      let squares = 0;
      for (let at = first * columns + j; at < end; at += columns) {
        const value = values[at]! - base;
        sum += value;
        squares += value * value;
      }
      means[j]! += sum;
      spreads[j]! += squares;
    }
  }
  for (let j = 0; j < columns; j++) {
    const shift = means[j]! / rows;
    means[j] = values[j]! + shift;
    // Squares that overflowed or vanished leave the mean's distance as the only sign of the scale.
    spreads[j] = Math.sqrt(Math.max(0, spreads[j]! / rows - shift * shift)) || Math.abs(shift);
    checkSpread(op, `column ${j} of x`, spreads[j]!);
  }
  return { means, spreads };
}

/** Writes (x - centres) / scales. `out` may be the table's own values, or have a `stride` with room to spare. */
export function standardise(
  { rows, columns, values }: Table,
  centres: Float64Array,
  scales: Float64Array,
  out: Floats,
  stride: number = columns,
): void {
  const factors = scales.map((scale) => 1 / scale);
  for (let i = 0; i < rows; i++) {
    const from = i * columns;
    const to = i * stride;
    for (let j = 0; j < columns; j++) out[to + j] = (values[from + j]! - centres[j]!) * factors[j]!;
  }
}
