import { arrayAt, type Call } from '../call.js';
import { sizeOf } from '../host-array.js';
import { factorize } from './cholesky.js';
import { HALF_LOG_TWO_PI } from './gaussian-nll-loss.js';
import { Reducer } from './loss.js';
import { addResult, batchShape, batchSize, failures, markFailed, readTriangle } from './matrix-batch.js';
import { Matrix, invert, solve } from './matrix.js';
import { estimate, type Outcome } from './outcome.js';
import { Sum, sum, sumOfMagnitudes } from './sum.js';

export function multivariateGaussianNllLoss(call: Call): Outcome {
  const [input, target, covariance] = [arrayAt(call, 0), arrayAt(call, 1), arrayAt(call, 2)];
  const { jitter, full = false } = call.options;
  const n = input.shape.at(-1)!;
  const constant = full ? n * HALF_LOG_TWO_PI : 0;
  const terms = estimate(input.shape.slice(0, -1), input.dtype);
  const grad = estimate(input.shape, input.dtype);
  const gradCovariance = { ...estimate(covariance.shape, covariance.dtype), hermitian: true };
  const reducer = new Reducer(call, sizeOf(terms.shape));
  const served = covariance.shape.length === 2 ? sizeOf(terms.shape) : 1;

  /** Fills in the vectors from `first` on that one covariance serves, and that covariance's gradient. */
  function evaluate(factor: Matrix, index: number, first: number): void {
    const logs = Float64Array.from({ length: n }, (_, i) => Math.log(factor.re[i * n + i]!));
    const halfLogDeterminant = sum(logs);
    const logScale = n + sumOfMagnitudes(logs);
    const inverse = invert(factor);
    const largestOfInverse = inverse.largestPart();
    const outer = new Matrix(n, n, false);
    const scales = new Sum();
    let magnitude = 0;
    const difference = new Matrix(n, 1, false);
    for (let vector = first; vector < first + served; vector++) {
      for (let i = 0; i < n; i++)
        difference.re[i] = input.data[vector * n + i]! - target.data[vector * n + i]!;
      const solved = solve(factor, difference).adjoint();
      const halfSquare = solved.times(difference).re[0]! / 2;
      terms.data[vector] = halfLogDeterminant + halfSquare + constant;
      terms.scale[vector] = logScale + halfSquare + constant;

      const scale = reducer.gradientScale(vector);
      const largest = solved.largestPart();
      for (let i = 0; i < n; i++) {
        grad.data[vector * n + i] = scale * solved.re[i]!;
        grad.scale[vector * n + i] = Math.abs(scale) * largest;
        outer.addRow(i, scale * solved.re[i]!, 0, solved, 0);
      }
      scales.add(scale);
      magnitude += Math.abs(scale) * (largestOfInverse + largest ** 2);
    }
    addResult(gradCovariance, index, inverse.scaled(scales.value).plus(outer, -1).scaled(0.5), magnitude / 2);
  }

  const places = Array.from({ length: batchSize(covariance) }, (_, index) => {
    const factor = factorize(readTriangle(covariance, index), jitter);
    const first = index * served;
    if (typeof factor !== 'number') {
      if (!reducer.isEmpty) evaluate(factor, index, first);
      return 0;
    }
    terms.data.fill(NaN, first, first + served);
    grad.data.fill(NaN, first * n, (first + served) * n);
    markFailed(gradCovariance, index);
    return factor;
  });
  const failed = failures(batchShape(covariance), places, call.options);
  return { results: { loss: reducer.loss(terms, failed.fault), grad, gradCovariance }, ...failed };
}
