import type { KalmanFilterPlan, KalmanSmootherPlan, StateSpace, StateSpaceLossPlan } from '../plans/index.js';

export type AnySeriesPlan<M> = StateSpaceLossPlan<M> | KalmanFilterPlan<M> | KalmanSmootherPlan<M>;

type Pass<M> = Omit<StateSpaceLossPlan<M>, keyof StateSpace<M> | 'gradients'>;
type Estimates<M> = Record<Exclude<keyof KalmanFilterPlan<M>, keyof StateSpace<M>>, M | null>;
type Gradients<M> = NonNullable<StateSpaceLossPlan<M>['gradients']>;

export interface SeriesTask<M> {
  task: 'loss' | 'gradients' | 'filter' | 'smoother';
  pass: Pass<M>;
  gradients: Gradients<M>;
  estimates: Estimates<M>;
}

export const NO_GRADIENTS: Gradients<never> = {
  series: null,
  transition: null,
  drift: null,
  processNoise: null,
  observation: null,
  observationNoise: null,
  initialMean: null,
  initialCovariance: null,
};

const NO_ESTIMATES: Estimates<never> = {
  mean: null,
  covariance: null,
  forecastMean: null,
  forecastCovariance: null,
  nextMean: null,
  nextCovariance: null,
};

/** The three plans of state-space models in one form, for a backend that serves them with one kernel. */
export function seriesTask<M>(plan: AnySeriesPlan<M>): SeriesTask<M> {
  if ('loss' in plan) {
    const { gradients } = plan;
    return {
      task: gradients ? 'gradients' : 'loss',
      pass: plan,
      gradients: gradients ?? NO_GRADIENTS,
      estimates: NO_ESTIMATES,
    };
  }
  const pass: Pass<M> = {
    first: 0,
    count: plan.batch,
    burnIn: 0,
    constant: 0,
    loss: null,
    reduction: 'sum',
    normalizer: null,
    emptyMean: 0,
    gradOutput: 1,
  };
  if ('nextMean' in plan) return { task: 'filter', pass, gradients: NO_GRADIENTS, estimates: plan };
  const estimates = { ...NO_ESTIMATES, mean: plan.mean, covariance: plan.covariance };
  return { task: 'smoother', pass, gradients: NO_GRADIENTS, estimates };
}
