import { solveInPlace } from '../math/dense.js';

// The transition has `ar` as its first column and ones above its diagonal. So the covariance P that it leaves
// unchanged has P[i][j] = P[i + 1][j + 1] + C[i][j], where C holds the noise, `ar` and P's first row. That row solves
// r equations, where all of P would take r². Matrices are the first r rows and columns of arrays of `stride` columns.

/** Solves the first row's equations, or their transpose, for `row`. */
function solveFirstRow(ar: readonly number[], row: number[], transposed: boolean): void {
  const r = row.length;
  const [down, across] = transposed ? [1, r] : [r, 1];
  const matrix = Array<number>(r * r).fill(0);
  for (let j = 0; j < r; j++) {
    matrix[j * (r + 1)]! += 1;
    for (let k = 0; j + k < r; k++) {
      matrix[j * down]! -= ar[k]! * ar[j + k]!;
      if (j + k + 1 < r) matrix[j * down + (j + k + 1) * across]! -= ar[k]!;
      if (k + 1 < r) matrix[j * down + (k + 1) * across]! -= ar[j + k]!;
    }
  }
  solveInPlace(matrix, row);
}

export function setStationaryCovariance(
  ar: readonly number[],
  noise: Float64Array,
  out: Float64Array,
  stride: number,
): void {
  const r = ar.length;
  const row = Array<number>(r).fill(0);
  for (let j = 0; j < r; j++) for (let k = 0; j + k < r; k++) row[j]! += noise[k * stride + j + k]!;
  solveFirstRow(ar, row, false);
  row.push(0);
  for (let i = r - 1; i >= 0; i--) {
    for (let j = i; j < r; j++) {
      const below = j + 1 < r ? out[(i + 1) * stride + j + 1]! : 0;
      const own = noise[i * stride + j]! + ar[i]! * (ar[j]! * row[0]! + row[j + 1]!) + ar[j]! * row[i + 1]!;
      out[i * stride + j] = out[j * stride + i] = below + own;
    }
  }
}

/** Turns the gradient by that covariance, in place, into the one by the noise, and adds the one by `ar` to `gradAr`. */
export function pullBackStationary(
  ar: readonly number[],
  covariance: Float64Array,
  gradient: Float64Array,
  stride: number,
  gradAr: number[],
): void {
  const r = ar.length;
  const row = Array<number>(r).fill(0);
  for (let i = 0; i < r; i++) {
    let pull = 0;
    for (let j = 0; j < r; j++) {
      if (i > 0 && j > 0) gradient[i * stride + j]! += gradient[(i - 1) * stride + j - 1]!;
      pull += gradient[i * stride + j]! * ar[j]!;
    }
    row[0]! += pull * ar[i]!;
    if (i + 1 < r) row[i + 1]! += 2 * pull;
  }
  solveFirstRow(ar, row, true);
  for (let i = 0; i < r; i++) {
    for (let j = 0; j < r; j++) {
      const total = (gradient[i * stride + j]! += i === j ? row[0]! : row[Math.abs(i - j)]! / 2);
      gradAr[i]! += 2 * total * (ar[j]! * covariance[0]! + (j + 1 < r ? covariance[j + 1]! : 0));
    }
  }
}
