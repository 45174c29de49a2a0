import { Matrix } from '../reference/matrix.js';
import { kalmanOp, type Estimator } from './state-estimates.js';

/** From the score and the information that later steps hold about the state, which need no inverse of a covariance. */
const smoothed: Estimator = ({ states: m }, _, steps) => {
  let [score, information] = [new Matrix(m, 1, false), new Matrix(m, m, false)];
  const [mean, covariance]: [Matrix[], Matrix[]] = [[], []];
  for (const { after, transition, observation, error, precision, kept } of steps.toReversed()) {
    score = transition.adjoint().times(score);
    information = transition.adjoint().times(information).times(transition);
    mean.push(after.mean.plus(after.covariance.times(score)));
    covariance.push(after.covariance.plus(after.covariance.times(information).times(after.covariance), -1));
    const weighing = observation.adjoint().times(precision);
    score = kept.adjoint().times(score).plus(weighing.times(error));
    information = kept.adjoint().times(information).times(kept).plus(weighing.times(observation));
  }
  return { mean: mean.toReversed(), covariance: covariance.toReversed() };
};

export const kalmanSmoother = kalmanOp('kalmanSmoother', ['mean', 'covariance'], smoothed);
