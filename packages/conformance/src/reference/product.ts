import { estimate, type Estimate } from './outcome.js';
import type { Dtype } from '@loglik/core';

/** A dense real matrix. */
export interface Dense {
  rows: number;
  columns: number;
  data: Float64Array;
}

export function transposed({ rows, columns, data }: Dense): Dense {
  const result = new Float64Array(data.length);
  for (let i = 0; i < rows; i++)
    for (let j = 0; j < columns; j++) result[j * rows + i] = data[i * columns + j]!;
  return { rows: columns, columns: rows, data: result };
}

/** left · rightᵀ. Each entry's scale is Σ `leftScale` · |right|, so errors in `left` can be carried through it. */
export function carriedProduct(left: Dense, leftScale: Float64Array, right: Dense, dtype: Dtype): Estimate {
  const product = estimate([left.rows, right.rows], dtype);
  const [a, b, depth] = [left.data, right.data, left.columns];
  for (let i = 0, at = 0; i < left.rows; i++) {
    for (let j = 0; j < right.rows; j++, at++) {
      let value = 0;
      let scale = 0;
      for (let p = i * depth, q = j * depth, end = p + depth; p < end; p++, q++) {
        value += a[p]! * b[q]!;
        scale += leftScale[p]! * Math.abs(b[q]!);
      }
      product.data[at] = value;
      product.scale[at] = scale;
    }
  }
  return product;
}

/**
 * left · rightᵀ of exact operands. Terms of mixed signs err by far less than their magnitudes' sum, so only a part of
 * that is allowed: TF32 then fails at depths into the thousands.
 */
export function product(left: Dense, right: Dense): Estimate {
  const result = carriedProduct(left, left.data.map(Math.abs), right, 'float64');
  const { data, scale } = result;
  for (let at = 0; at < data.length; at++) scale[at] = scale[at]! / 8 + Math.abs(data[at]!);
  return result;
}

/** Writes `part` as one of the equal parts of `result`. */
export function setPart(result: Estimate, index: number, part: Estimate): void {
  result.data.set(part.data, index * part.data.length);
  result.scale.set(part.scale, index * part.data.length);
}
