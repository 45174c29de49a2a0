import { compute, EPSILON, FLOATS, operand, type Resident } from '../fit/device.js';
import { invalidData } from '../fit/errors.js';
import type { Limits } from '../fit/options.js';
import { addScaled, apply, dot, type Factor, factorise, largestMagnitude, solve } from '../math/dense.js';
import { explain, type Outcome } from '../optimize/lbfgs.js';
import { isUsable, type Point } from '../optimize/line-search.js';
import { type Design, linearOf, type Problem, withPenalty } from './design.js';
import { type Curved, OP, type Rows } from './families.js';
import type { Solution } from './solution.js';

interface CurvedPoint extends Point {
  /** Without the penalty. */
  readonly loss: number;
  readonly information: Factor;
}

const MOST_HALVINGS = 100;
/** Near a true peak the last step is tiny. Under separation each one still moves some rows by about 1. */
const RUNAWAY_STEP = 0.05;
/** In float32, a gain this small that no longer falls is rounding. */
const ROUNDING_GAIN = 1e-4;

function weightedMean(values: Float64Array, weights: Float64Array | null): number {
  let sum = 0;
  for (let i = 0; i < values.length; i++) sum += (weights ? weights[i]! : 1) * values[i]!;
  return sum / values.length;
}

/** Counts repeat, and ln Γ is slow, so equal ones are gathered first. */
function totalConstant({ y, weights }: Problem, family: Curved): number {
  const tallies = new Float64Array(1024);
  let sum = 0;
  for (let i = 0; i < y.length; i++) {
    const value = y[i]!;
    const weight = weights ? weights[i]! : 1;
    if (value === (value & 1023)) tallies[value & 1023]! += weight;
    else sum += weight * family.constant(value);
  }
  return tallies.reduce(
    (total, tally, value) => (tally ? total + tally * family.constant(value) : total),
    sum,
  );
}

function evaluator(
  problem: Problem,
  design: Design,
  family: Curved,
  resident: Resident,
): (x: Float64Array) => Promise<CurvedPoint> {
  const { k, dtype, y, weights } = problem;
  const { size, stride, onDevice, penalty } = design;
  const shape = [1, y.length];
  const rows: Rows = {
    y: resident.upload(operand(dtype, y, shape)),
    weight: weights ? resident.upload(operand(dtype, weights, shape)) : undefined,
    zeros: resident.upload({ data: new FLOATS[dtype](y.length), shape }),
    ones: resident.upload({ data: new FLOATS[dtype](y.length).fill(1), shape }),
  };
  const coefficients = new FLOATS[dtype](stride).fill(1);
  return async (x) => {
    await problem.pace.breathe();
    coefficients.set(x);
    const [[loss], slopes, products] = await compute(k, () => {
      const linear = k.matmul({ data: coefficients, shape: [1, stride] }, onDevice, { transposeB: true });
      const { loss: total, grad } = family.lossWithGrad(k, linear, rows);
      return [
        total,
        k.matmul(grad, onDevice),
        k.gram(onDevice, { weight: family.curvature(k, linear, rows) }),
      ];
    });
    const gradient = apply(penalty, x, size);
    const value = loss! + dot(x, gradient) / 2;
    addScaled(gradient, 1, slopes);
    return { x, value, loss: loss!, gradient, information: factorise(withPenalty(products, design), size) };
  };
}

/** A float32 sum of large terms that nearly cancel would have no digit right. */
function lossOnHost(
  { y, weights, offset }: Problem,
  design: Design,
  family: Curved,
  theta: Float64Array,
): number {
  return linearOf(design, theta).reduce(
    (sum, linear, i) => sum + (weights?.[i] ?? 1) * family.loss(linear + (offset?.[i] ?? 0), y[i]!),
    0,
  );
}

/** Newton's method, with steps halved until they go down. `meanWeight` is what the weights were divided by. */
export async function newton(
  problem: Problem,
  design: Design,
  family: Curved,
  meanWeight: number,
  limits: Limits,
  resident: Resident,
): Promise<Solution> {
  const { y, weights, offset, dtype, pace } = problem;
  const evaluate = evaluator(problem, design, family, resident);
  const meanY = weightedMean(y, weights);
  const start = new Float64Array(design.size);
  if (problem.intercept)
    start[0] =
      family.intercept(meanY, offset ? weightedMean(offset.map(Math.exp), weights) : 1) / design.values[0]!;
  let at = await evaluate(start);
  if (!isUsable(at) || at.information.independence === 0)
    throw invalidData(
      OP,
      offset
        ? 'offset is too large to start from; it is a logarithm, such as that of the exposure'
        : `y is too large for ${dtype}`,
    );

  // Small rates make every gain small.
  const scale = Math.min(1, meanY || 1);
  let [iterations, lastGain] = [0, Infinity];
  let step = solve(at.information, at.gradient);
  let outcome: Outcome | undefined;
  while (!outcome) {
    const gain = dot(step, at.gradient) / 2;
    const noise = 64 * EPSILON[dtype] * (Math.abs(at.value) + y.length * meanY);
    const isRounding = gain > lastGain / 1.5 && gain < ROUNDING_GAIN * noise;
    if (gain <= limits.tolerance * scale || isRounding) outcome = 'converged';
    else if (iterations === limits.maxIterations) outcome = 'out of iterations';
    for (let halvings = 0; !outcome; halvings++) {
      const x = at.x.map((value, j) => value - step[j]! / 2 ** halvings);
      const next = await evaluate(x);
      if (isUsable(next) && next.value <= at.value + noise && next.information.independence > 0) {
        [at, lastGain, step] = [next, gain, solve(next.information, next.gradient)];
        iterations++;
        pace.report(at.value);
        break;
      }
      if (halvings === MOST_HALVINGS) outcome = 'stalled';
    }
  }

  const warnings = explain({ outcome, iterations });
  const isSeparated =
    problem.l2 === 0 || meanY === 0 || meanY === 1
      ? outcome !== 'out of iterations' &&
        largestMagnitude(step) > 1e-4 &&
        largestMagnitude(linearOf(design, step)) > RUNAWAY_STEP
      : false;
  if (isSeparated)
    warnings.unshift(
      `Separation: ${family.separation}, so some coefficients grow without limit and mean nothing. Set l2, or leave out such a column.`,
    );
  else if (dtype === 'float32' && at.information.independence < 1e-3)
    warnings.push(
      'In float32, columns that are so nearly dependent can leave fewer than three digits right; fit it in float64 for more.',
    );
  const theta = outcome === 'converged' ? at.x.map((value, j) => value - step[j]!) : at.x;
  const loss = dtype === 'float32' ? lossOnHost(problem, design, family, theta) : at.loss;
  return {
    theta,
    information: at.information,
    dispersion: 1 / meanWeight,
    logLikelihood: -meanWeight * (loss + totalConstant(problem, family)),
    converged: outcome === 'converged' && !isSeparated,
    iterations,
    warnings,
  };
}
