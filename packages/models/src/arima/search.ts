import { EPSILON, type Precision } from '../fit/device.js';
import type { Limits } from '../fit/options.js';
import { type Factor, factorise } from '../math/dense.js';
import { lbfgs, type Minimum } from '../optimize/lbfgs.js';
import { type Asking, searchLikelihood } from '../series/questions.js';
import { VAGUE_VARIANCE } from '../series/vague-start.js';
import { AngleLikelihood, ArimaLikelihood } from './likelihood.js';
import { coefficientCount, degreesOf, type Orders } from './order.js';
import type { Prepared } from './prepare.js';
import { startingAngles } from './start.js';

export interface Settings extends Limits {
  readonly dtype: Precision;
}

export interface Peak {
  readonly orders: Orders;
  readonly likelihood: ArimaLikelihood;
  readonly minimum: Minimum;
  readonly parameters: Float64Array;
}

/** A series that the model follows exactly has no peak, so its variance stops at this share of the differences'. */
export const LEAST_VARIANCE: Readonly<Record<Precision, number>> = { float32: 1e-8, float64: 1e-20 };
const PERTURBATION: Readonly<Record<Precision, number>> = { float32: 1e-3, float64: 1e-5 };

/** Whether the likelihood may well have another peak: it is at an edge, or its polynomials come near to cancelling. */
function isDoubtful({ orders, minimum, parameters }: Peak, terms: number): boolean {
  const [p, q, P, Q] = degreesOf(orders);
  if (minimum.outcome !== 'converged') return minimum.outcome !== 'out of iterations';
  if (minimum.x.subarray(0, coefficientCount(orders)).some((angle) => Math.abs(Math.sin(angle)) > 0.99))
    return true;
  const mayCancel = (ar: number, ma: number, at: number): boolean =>
    ar * ma > 1 || (ar * ma === 1 && Math.abs(parameters[at]! + parameters[at + 1]!) < 6 / Math.sqrt(terms));
  return mayCancel(p, q, 0) || mayCancel(P, Q, p + q);
}

export function* findPeak(
  data: Prepared,
  orders: Orders,
  { dtype, maxIterations, tolerance }: Settings,
): Asking<Peak> {
  const likelihood = new ArimaLikelihood(data, orders, dtype);
  const angles = new AngleLikelihood(likelihood, orders, dtype);
  const { size } = likelihood;
  const bounds = {
    lower: new Float64Array(size).fill(-Infinity),
    upper: new Float64Array(size).fill(Infinity),
  };
  bounds.lower[size - 1] = Math.log(LEAST_VARIANCE[dtype]) / Math.SQRT2;
  const vagueness = data.start ? VAGUE_VARIANCE[dtype] * data.weights.length : 0;
  const settings = {
    maxIterations,
    bounds,
    curvature: data.terms,
    longestStep: 1,
    noise: (value: number) => EPSILON[dtype] * (16 * (Math.abs(value) + data.terms) + vagueness),
    negligible: () => tolerance,
  };
  function peakAt(minimum: Minimum): Peak {
    angles.pose(minimum.x);
    return { orders, likelihood, minimum, parameters: angles.parameters.slice() };
  }
  const first = peakAt(
    yield* searchLikelihood(lbfgs(startingAngles(data.rough, orders, size), settings), angles),
  );
  if (!isDoubtful(first, data.terms)) return first;
  const second = yield* searchLikelihood(lbfgs(new Float64Array(size), settings), angles);
  const { value, outcome } = first.minimum;
  const margin = outcome === 'converged' ? tolerance + settings.noise(value) : 0;
  return second.value >= value - margin || Number.isNaN(second.value) ? first : peakAt(second);
}

/** The observed information, from differences of the exact gradient. */
export function* informationAt({ likelihood, parameters }: Peak, dtype: Precision): Asking<Factor> {
  const { size, question } = likelihood;
  const matrix = new Float64Array(size * size);
  const place = parameters.slice();
  likelihood.pose(place);
  yield question;
  const centre = likelihood.evaluation(place).gradient;
  for (let i = 0; i < size; i++) {
    // Towards 0 is most often away from the edge.
    const step = parameters[i]! > 0 ? -PERTURBATION[dtype] : PERTURBATION[dtype];
    place[i]! += step;
    likelihood.pose(place);
    yield question;
    const { gradient } = likelihood.evaluation(place);
    place[i] = parameters[i]!;
    for (let j = 0; j < size; j++) {
      const half = (gradient[j]! - centre[j]!) / (2 * step);
      matrix[i * size + j]! += half;
      matrix[j * size + i]! += half;
    }
  }
  return factorise(matrix, size);
}
