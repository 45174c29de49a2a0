import { checkSpread } from '../data/columns.js';
import type { Limits } from '../fit/options.js';
import { addScaled, apply, applyTransposed, dot, factorise, solve } from '../math/dense.js';
import { momentsOf } from '../math/moments.js';
import { explain } from '../optimize/lbfgs.js';
import { type Design, linearOf, type Problem } from './design.js';
import { OP } from './families.js';
import type { Solution } from './solution.js';

/**
 * The device gives the Gram matrix. Residuals are float64 on the host, so each step corrects the rounding of the one
 * before, on any backend. `count` is the rows that have weight.
 */
export async function leastSquares(
  problem: Problem,
  design: Design,
  count: number,
  limits: Limits,
): Promise<Solution> {
  const { y, offset, weights, pace, intercept } = problem;
  const { size, stride, values, penalty } = design;
  const information = factorise(design.gram, size);
  const target = offset ? y.map((value, i) => value - offset[i]!) : y;
  const { mean, spread } = momentsOf(target);
  checkSpread(OP, 'y', spread);
  const rounding = count * (4 * Number.EPSILON * Math.hypot(mean, spread)) ** 2;
  const theta = new Float64Array(size);
  if (intercept) theta[0] = mean / values[0]!;

  for (let iterations = 0; ; iterations++) {
    await pace.breathe();
    const pulls = linearOf(design, theta);
    let squares = 0;
    for (let i = 0; i < pulls.length; i++) {
      const residual = target[i]! - pulls[i]!;
      pulls[i] = weights ? weights[i]! * residual : residual;
      squares += pulls[i]! * residual;
    }
    const downhill = applyTransposed(values, pulls, stride).subarray(0, size);
    addScaled(downhill, -1, apply(penalty, theta, size));
    const step = solve(information, downhill);
    const converged = dot(step, downhill) <= Math.max((2 * limits.tolerance * squares) / count, rounding);
    if (!converged && iterations < limits.maxIterations) {
      addScaled(theta, 1, step);
      pace.report(squares / 2);
      continue;
    }
    const logWeights = weights?.reduce((sum, weight) => sum + Math.log(weight || 1), 0) ?? 0;
    const warnings = explain({ outcome: converged ? 'converged' : 'out of iterations', iterations });
    if (squares <= 16 * rounding)
      warnings.push(
        'The columns give y exactly, so the standard errors and the likelihood show only rounding.',
      );
    return {
      theta,
      information,
      dispersion: squares / Math.max(count - size, 1),
      logLikelihood: (logWeights - count * (Math.log((2 * Math.PI * squares) / count) + 1)) / 2,
      converged,
      iterations,
      warnings,
    };
  }
}
