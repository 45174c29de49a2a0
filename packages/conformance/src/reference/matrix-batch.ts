import type { Dtype } from '@loglik/core';
import { sizeOf, type HostArray, type Shape } from '../host-array.js';
import { isComplex, round } from '../precision.js';
import type { Options } from '../test-call.js';
import { Matrix } from './matrix.js';
import { INEXACT, estimate, type Estimate, type Outcome } from './outcome.js';

export const batchShape = (array: HostArray): Shape => array.shape.slice(0, -2);
export const batchSize = (array: HostArray): number => sizeOf(batchShape(array));

export function readMatrix({ shape, dtype, data }: HostArray, index: number): Matrix {
  const matrix = new Matrix(shape.at(-2)!, shape.at(-1)!, isComplex(dtype));
  const size = matrix.re.length;
  for (let at = 0, from = index * size; at < size; at++, from++) {
    matrix.re[at] = data[matrix.complex ? 2 * from : from]!;
    if (matrix.complex) matrix.im[at] = data[2 * from + 1]!;
  }
  return matrix;
}

/** The named triangle as a lower one: L, or Uᴴ. */
export function readTriangle(array: HostArray, index: number, upper = false): Matrix {
  const matrix = readMatrix(array, index);
  return (upper ? matrix.adjoint() : matrix).lower();
}

/** Adds `matrix` to one of the array's matrices. */
export function addMatrix({ data }: HostArray, index: number, matrix: Matrix): void {
  const size = matrix.re.length;
  for (let at = 0, to = index * size; at < size; at++, to++) {
    data[matrix.complex ? 2 * to : to]! += matrix.re[at]!;
    if (matrix.complex) data[2 * to + 1]! += matrix.im[at]!;
  }
}

function span(result: Estimate, index: number): [start: number, end: number] {
  const length = result.data.length / batchSize(result);
  return [index * length, (index + 1) * length];
}

/**
 * Adds a result. The cases' matrices are well conditioned, so each value's error is proportional to the largest
 * value, or to `magnitude` where that is larger because terms can cancel.
 */
export function addResult(result: Estimate, index: number, matrix: Matrix, magnitude = 0): void {
  addMatrix(result, index, matrix);
  const scale = Math.max(matrix.largestPart(), magnitude) + INEXACT;
  const [start, end] = span(result, index);
  for (let at = start; at < end; at++) result.scale[at]! += scale;
}

/** Adds the lower triangle of `matrix` as a factor or its gradient. The other triangle is exactly 0. */
export function addTriangle(
  result: Estimate,
  index: number,
  matrix: Matrix,
  upper = false,
  magnitude = 0,
): void {
  addResult(result, index, upper ? matrix.lower().adjoint() : matrix.lower(), magnitude);
  const [n, parts] = [matrix.rows, matrix.complex ? 2 : 1];
  for (let i = 0; i < n; i++) {
    const row = (index * n + i) * n;
    result.scale.fill(0, (upper ? row : row + i + 1) * parts, (upper ? row + i : row + n) * parts);
  }
}

export function markFailed(result: Estimate, index: number): void {
  result.data.fill(NaN, ...span(result, index));
}

/** The 1-based place of the first diagonal entry that is not finite, or whose reciprocal is not; else 0. */
export function singularPlace({ rows: n, re, im }: Matrix, dtype: Dtype): number {
  for (let i = 0; i < n; i++) {
    const modulus = Math.hypot(re[i * n + i]!, im[i * n + i]!);
    if (!(round(dtype, 1 / modulus) < Infinity && modulus < Infinity)) return i + 1;
  }
  return 0;
}

/** The `info` and the fault that follow from each matrix's place of failure. */
export function failures(shape: Shape, places: number[], options: Options): Omit<Outcome, 'results'> {
  const info = estimate(shape, 'int32');
  info.data.set(places);
  const first = places.findIndex((place) => place !== 0);
  return { info, fault: first < 0 || options.onFailure === 'nan' ? undefined : first };
}

/** Each factor as a lower triangle, or `null` if it fails, and those failures. */
export function readFactors(array: HostArray, options: Options) {
  const triangles = Array.from({ length: batchSize(array) }, (_, i) => readTriangle(array, i, options.upper));
  const places = triangles.map((triangle) => singularPlace(triangle, array.dtype));
  return {
    factors: triangles.map((triangle, i) => (places[i] === 0 ? triangle : null)),
    failed: failures(batchShape(array), places, options),
  };
}
