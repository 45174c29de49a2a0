import { arrayAt, type Call } from '../call.js';
import { broadcastIndices, fromValues, sameShape, type Shape } from '../host-array.js';
import { lossDtype } from '../precision.js';
import { Reducer } from './loss.js';
import { estimate, type Outcome } from './outcome.js';

export const HALF_LOG_TWO_PI = Math.log(2 * Math.PI) / 2;

function alignVariance(variance: Shape, input: Shape): Shape {
  if (input.length > 0 && sameShape(variance, input.slice(0, -1))) return [...variance, 1];
  return variance;
}

export function gaussianNllLoss(call: Call): Outcome {
  const [input, target, given] = [arrayAt(call, 0), arrayAt(call, 1), call.operands[2]!];
  const { eps = 1e-6, full = false } = call.options;
  const variance = typeof given === 'number' ? fromValues([], 'float64', [given]) : given;
  const targetIndices = broadcastIndices(input.shape, target.shape);
  const varianceIndices = broadcastIndices(input.shape, alignVariance(variance.shape, input.shape));
  const constant = full ? HALF_LOG_TWO_PI : 0;

  const reducer = new Reducer(call, input.data.length);
  const terms = estimate(input.shape, lossDtype(input.dtype));
  const grad = estimate(input.shape, input.dtype);
  const gradVariance = estimate(variance.shape, variance.dtype);
  const lost = new Float64Array(variance.data.length);

  for (let i = 0; i < input.data.length; i++) {
    const j = varianceIndices[i]!;
    if (variance.data[j]! < 0) terms.data[i] = grad.data[i] = NaN;
    if (variance.data[j]! < 0 || reducer.isEmpty) continue;

    const v = Math.max(variance.data[j]!, eps);
    const difference = input.data[i]! - target.data[targetIndices[i]!]!;
    const squared = (difference * difference) / v;
    const logVariance = Math.log(v);
    const scale = reducer.gradientScale(i);
    terms.data[i] = (logVariance + squared) / 2 + constant;
    terms.scale[i] = (1 + Math.abs(logVariance) + squared) / 2 + constant;
    grad.data[i] = (scale * difference) / v;
    grad.scale[i] = Math.abs(grad.data[i]!);

    // Kahan's sum: one variance can serve millions of elements.
    const term = (scale * (1 - squared)) / (2 * v) - lost[j]!;
    const total = gradVariance.data[j]! + term;
    lost[j] = total - gradVariance.data[j]! - term;
    gradVariance.data[j] = total;
    gradVariance.scale[j]! += (Math.abs(scale) * (1 + squared)) / (2 * v);
  }

  let fault: number | undefined;
  variance.data.forEach((value, j) => {
    if (!(value < 0)) return;
    fault ??= j;
    gradVariance.data[j] = NaN;
  });
  const loss = reducer.loss(terms, fault);
  return { results: { loss, grad, gradVariance: typeof given === 'number' ? null : gradVariance }, fault };
}
