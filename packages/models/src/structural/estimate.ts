import { EPSILON, type Precision } from '../fit/device.js';
import { aicOf, type FitReport } from '../fit/model.js';
import type { Limits } from '../fit/options.js';
import { addScaled } from '../math/dense.js';
import { rootMeanSquare } from '../math/moments.js';
import { explain, lbfgs, type Minimum } from '../optimize/lbfgs.js';
import { bridge } from '../series/bridge.js';
import { difference, differencingWeights } from '../series/differences.js';
import type { NextState } from '../series/forecast.js';
import {
  type Asking,
  filterSeries,
  type Likelihood,
  lossQuestion,
  searchLikelihood,
} from '../series/questions.js';
import { checkEnough, EXACT_FIT, isRounding, type Series, withSkipped } from '../series/read.js';
import type { System } from '../series/system.js';
import { VAGUE_VARIANCE } from '../series/vague-start.js';
import {
  setVariance,
  type Source,
  sourcesOf,
  startVaguely,
  stateOf,
  type Structure,
  structuralSystem,
  type StructuralVariances,
} from './system.js';

export const OP = 'fitStructural';

export interface StructuralState extends FitReport, Structure {
  readonly variances: StructuralVariances;
  readonly series: Float64Array;
  /** The size of the series' steps. */
  readonly unit: number;
  readonly next: NextState;
}

/**
 * A deviation is its knee times sinh(x): a logarithm above the knee, and a straight line through 0 below it. So
 * a variance of 0, which is often the answer, is an ordinary minimum. Knees are in units of the differenced series.
 */
function kneeOf(source: Source, count: number): number {
  return (
    { observation: count ** -0.25, level: count ** -0.5, slope: count ** -1, seasonal: 3 * count ** -0.75 }[
      source
    ] / 2
  );
}

/** The likelihood can have a peak for a wandering level, one for a slow slope under noise, and one for a quick slope. */
const STARTS: readonly Record<Source, number>[] = [
  { observation: 0.4, level: 0.4, slope: 0.01, seasonal: 0.03 },
  { observation: 0.4, level: 0.04, slope: 0.1, seasonal: 0.03 },
  { observation: 0.04, level: 0.04, slope: 0.7, seasonal: 0.03 },
];

function likelihoodOf(
  structure: Structure,
  system: System,
  series: Float64Array,
  burnIn: number,
  knees: number[],
): Likelihood {
  const sources = sourcesOf(structure);
  const question = lossQuestion(series, system, burnIn, ['processNoise', 'observationNoise']);
  const { loss, gradProcessNoise, gradObservationNoise } = question.answers;
  const slopeOf = (source: Source): number =>
    source === 'observation'
      ? gradObservationNoise![0]!
      : gradProcessNoise![stateOf(structure, source) * (system.states + 1)]!;
  return {
    question,
    pose: (x) =>
      sources.forEach((source, i) =>
        setVariance(system, structure, source, (knees[i]! * Math.sinh(x[i]!)) ** 2),
      ),
    evaluation: (x) => ({
      value: loss![0]!,
      gradient: x.map((place, i) => slopeOf(sources[i]!) * knees[i]! ** 2 * Math.sinh(2 * place)),
    }),
  };
}

export function* estimate(
  series: Series,
  structure: Structure,
  dtype: Precision,
  limits: Limits,
): Asking<StructuralState> {
  const { values, skipped, moments } = series;
  const { trend, period } = structure;
  const [system, sources] = [structuralSystem(structure), sourcesOf(structure)];
  checkEnough(OP, series, system.states + sources.length, 'this model');
  const start = startVaguely(system, values, dtype);
  const { rest, end } = start.removePath(values);
  const weights = differencingWeights(
    Number(trend === 'linear') + Number(!period),
    Number(!!period),
    period ?? 0,
  );
  const unit = rootMeanSquare(difference(bridge(values, values, period || 1), weights));
  const variances = { observation: 0, level: 0, slope: 0, seasonal: 0 };
  const common = { ...structure, variances, series: withSkipped(values, skipped), unit };
  if (isRounding(Math.min(unit, rootMeanSquare(rest)), series)) {
    const next = { mean: end, covariance: new Float64Array(system.states ** 2) };
    const warnings = [EXACT_FIT, ...start.warnings];
    return {
      ...common,
      next,
      logLikelihood: Infinity,
      aic: -Infinity,
      converged: true,
      iterations: 0,
      warnings,
    };
  }

  for (let t = 0; t < rest.length; t++) rest[t]! /= unit;
  const terms = moments.count - start.spent.length;
  const knees = sources.map((source) => kneeOf(source, terms));
  const likelihood = likelihoodOf(structure, system, rest, start.burnIn, knees);
  const settings = {
    maxIterations: limits.maxIterations,
    longestStep: 2,
    noise: (value: number) =>
      EPSILON[dtype] * (16 * (Math.abs(value) + terms) + VAGUE_VARIANCE[dtype] * system.states),
    negligible: () => limits.tolerance,
  };
  let best!: Minimum;
  let iterations = 0;
  for (const deviations of STARTS.slice(0, trend === 'linear' ? STARTS.length : 1)) {
    const x = Float64Array.from(sources, (source, i) => Math.asinh(deviations[source] / knees[i]!));
    const found = yield* searchLikelihood(lbfgs(x, settings), likelihood);
    iterations += found.iterations;
    if (!best || found.value < best.value - limits.tolerance - settings.noise(best.value)) best = found;
  }

  likelihood.pose(best.x);
  const filtered = yield* filterSeries(rest, system);
  addScaled(end, unit, filtered.mean);
  sources.forEach((source, i) => (variances[source] = (unit * knees[i]! * Math.sinh(best.x[i]!)) ** 2));
  const logLikelihood = start.excess - best.value - terms * Math.log(unit);
  return {
    ...common,
    next: { mean: end, covariance: filtered.covariance.map((entry) => entry * unit ** 2) },
    logLikelihood,
    aic: aicOf(logLikelihood, sources.length),
    converged: best.outcome === 'converged',
    iterations,
    warnings: [...explain(best), ...start.warnings],
  };
}
