import { arrayAt, type Call } from '../call.js';
import {
  addResult,
  addTriangle,
  batchShape,
  batchSize,
  failures,
  markFailed,
  readTriangle,
} from './matrix-batch.js';
import { solveAdjoint, type Matrix } from './matrix.js';
import { estimate, type Outcome } from './outcome.js';

/** The lower factor of a matrix given by its lower triangle, or the 1-based place of the first bad pivot. */
export function factorize(triangle: Matrix, jitter = 0): Matrix | number {
  // Elimination by rows leaves U in the upper triangle, and never reads the lower one.
  const u = triangle.adjoint();
  const n = u.rows;
  for (let k = 0; k < n; k++) {
    const pivot = u.re[k * n + k]! + jitter;
    if (!(pivot > 0 && pivot < Infinity)) return k + 1;
    u.re[k * n + k] = pivot;
    u.im[k * n + k] = 0;
    u.divideRow(k, Math.sqrt(pivot), 0);
    for (let i = k + 1; i < n; i++) u.addRow(i, -u.re[k * n + i]!, u.im[k * n + i]!, u, k);
  }
  return u.adjoint().lower();
}

export function cholesky(call: Call): Outcome {
  const matrix = arrayAt(call, 0);
  const { upper, jitter } = call.options;
  const result = estimate(matrix.shape, matrix.dtype);
  const places = Array.from({ length: batchSize(matrix) }, (_, b) => {
    const factor = factorize(readTriangle(matrix, b, upper), jitter);
    if (typeof factor === 'number') {
      markFailed(result, b);
      return factor;
    }
    addTriangle(result, b, factor, upper);
    return 0;
  });
  return { results: { result }, ...failures(batchShape(matrix), places, call.options) };
}

/** The Hermitian part of L⁻ᴴ · Φ(Lᴴ · G) · L⁻¹, where Φ keeps the lower triangle and half of the diagonal. */
export function choleskyBackward(call: Call): Outcome {
  const [gradOutput, factors] = [arrayAt(call, 0), arrayAt(call, 1)];
  const result = { ...estimate(factors.shape, factors.dtype), hermitian: true };
  for (let b = 0; b < batchSize(factors); b++) {
    const factor = readTriangle(factors, b, call.options.upper);
    const gradient = readTriangle(gradOutput, b, call.options.upper);
    const middle = factor.adjoint().times(gradient).lower(0.5).plusAdjoint().scaled(0.5);
    const grad = solveAdjoint(factor, solveAdjoint(factor, middle).adjoint());
    addResult(result, b, grad, gradient.largestPart() / factor.largestPart());
  }
  return { results: { result } };
}
