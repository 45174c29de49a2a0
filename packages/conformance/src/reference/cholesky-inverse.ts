import { arrayAt, type Call } from '../call.js';
import type { HostArray } from '../host-array.js';
import {
  addResult,
  addTriangle,
  batchShape,
  batchSize,
  failures,
  markFailed,
  readMatrix,
  readTriangle,
  singularPlace,
} from './matrix-batch.js';
import { invert, type Matrix } from './matrix.js';
import { estimate, type Estimate, type Outcome } from './outcome.js';

function eachFactor(
  call: Call,
  factors: HostArray,
  result: Estimate,
  evaluate: (factor: Matrix, index: number) => void,
): Outcome {
  const places = Array.from({ length: batchSize(factors) }, (_, b) => {
    const factor = readTriangle(factors, b, call.options.upper);
    const place = singularPlace(factor);
    if (place === 0) evaluate(factor, b);
    else markFailed(result, b);
    return place;
  });
  return { results: { result }, ...failures(batchShape(factors), places, call.options) };
}

export function choleskyInverse(call: Call): Outcome {
  const factors = arrayAt(call, 0);
  const result = { ...estimate(factors.shape, factors.dtype), hermitian: true };
  return eachFactor(call, factors, result, (factor, b) => addResult(result, b, invert(factor)));
}

/** The lower triangle of -A⁻¹ · (G + Gᴴ) · A⁻¹ · L. */
export function choleskyInverseBackward(call: Call): Outcome {
  const [gradOutput, factors] = [arrayAt(call, 0), arrayAt(call, 1)];
  const result = estimate(factors.shape, factors.dtype);
  return eachFactor(call, factors, result, (factor, b) => {
    const inverse = invert(factor);
    const gradient = readMatrix(gradOutput, b);
    const grad = inverse.times(gradient.plusAdjoint()).times(inverse).times(factor).scaled(-1);
    const magnitude = gradient.largestPart() * inverse.largestPart() ** 2 * factor.largestPart();
    addTriangle(result, b, grad, call.options.upper, magnitude);
  });
}
