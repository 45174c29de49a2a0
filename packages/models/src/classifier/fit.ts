import type { Backend } from '@loglik/core';
import { describe, invalidArgument, numberOption } from '@loglik/core/backend';
import { type Label, readClasses } from '../data/labels.js';
import type { Data } from '../data/numbers.js';
import { checkRows, readTable } from '../data/table.js';
import { EPSILON, precisionOf, withResident } from '../fit/device.js';
import { invalidData } from '../fit/errors.js';
import { aicOf } from '../fit/model.js';
import { type FitOptions, NOT_NEGATIVE, readFitOptions, readLimits } from '../fit/options.js';
import { Pace } from '../fit/pace.js';
import { apply } from '../math/dense.js';
import { explain, lbfgs, type Minimum, runSearch, type SearchSettings } from '../optimize/lbfgs.js';
import { type ClassWeights, OP, readClassWeights } from './class-weights.js';
import { type ClassifierModel, classifierModel } from './model.js';
import { type Objective, objectiveOf } from './objective.js';

export interface ClassifierOptions extends FitOptions {
  /** scikit-learn's 1 / C. Default 1. */
  l2?: number;
  /** What each class's rows count for. Default 1. */
  classWeights?: ClassWeights;
}

const SEPARATION =
  'Separation: the columns tell some classes apart perfectly, so the weights grow without limit and the probabilities are too sure. Set l2.';

/**
 * Under separation the search ends on a slope that never turns up. So going on a good way from `earlier` through the
 * end costs next to nothing, where past a true minimum it costs much.
 */
async function isSeparated(
  objective: Objective,
  found: Minimum,
  settings: SearchSettings,
  pace: Pace,
): Promise<boolean> {
  const further = await runSearch(
    lbfgs(found.x, { ...settings, maxIterations: 30, negligible: () => 0 }),
    objective.evaluate,
    pace,
  );
  const [from, to] = [await objective.coefficientsAt(found.x), await objective.coefficientsAt(further.x)];
  const typicalRow = 1 / Math.sqrt(objective.totalWeight);
  const moved = from.weights.some((weight, i) => Math.abs(to.weights[i]! - weight) * typicalRow > 0.01);
  return moved || found.value < 1e-3;
}

/** Multinomial logistic regression. */
export function fitClassifier<L extends Label>(
  k: Backend,
  x: Data,
  labels: readonly L[],
  options?: ClassifierOptions,
): Promise<ClassifierModel<L>>;
export function fitClassifier(
  k: Backend,
  x: Data,
  labels: Data,
  options?: ClassifierOptions,
): Promise<ClassifierModel<number>>;
export async function fitClassifier(
  k: Backend,
  x: Data,
  givenLabels: unknown,
  given?: ClassifierOptions,
): Promise<ClassifierModel> {
  const widest = precisionOf(OP, k, 'linearCrossEntropy');
  const options = readFitOptions(OP, given, ['l2', 'classWeights']);
  const l2 = numberOption(OP, 'l2', options.l2, 1, NOT_NEGATIVE);
  const { maxIterations, tolerance } = readLimits(OP, options, { maxIterations: 1000, tolerance: 1e-6 });
  const pace = new Pace(options);
  const [table, labels] = await Promise.all([readTable(OP, 'x', x), readClasses(OP, givenLabels)]);
  const { classes } = labels;
  const { columns } = table;
  checkRows(OP, 'labels', labels.indices.length, 'x', table);
  if (columns === 0) throw invalidArgument(OP, 'x has no columns');
  if (classes.length < 2)
    throw invalidData(
      OP,
      `labels must have at least 2 classes, got ${classes.length ? `only ${describe(classes[0])}` : 'no rows'}`,
    );
  const classWeights = readClassWeights(options.classWeights, labels);
  const dtype = table.values instanceof Float32Array ? 'float32' : widest;

  return withResident(k, async (resident) => {
    const objective = await objectiveOf({ k, dtype, x: table, labels, classWeights, l2 }, resident);
    const settings: SearchSettings = {
      maxIterations,
      curvature: 5,
      noise: (value) => 16 * EPSILON[dtype] * value,
      negligible: ({ value }) => tolerance * Math.max(value, l2 > 0 ? 0 : 1),
      onIteration: (value) => pace.report(value),
    };
    const found = await runSearch(lbfgs(objective.start, settings), objective.evaluate, pace);
    const separated =
      l2 === 0 &&
      found.outcome !== 'out of iterations' &&
      (await isSeparated(objective, found, settings, pace));
    const { centres, scales } = objective;
    const { weights: scaled, bias, penalty } = await objective.coefficientsAt(found.x);
    const weights = new Float64Array(scaled).map((weight, at) => weight / scales[at % columns]!);
    const atCentre = apply(weights, centres, classes.length);
    const logLikelihood = penalty - found.value;
    return classifierModel(k, {
      classes,
      weights,
      bias: bias.map((value, c) => value - atCentre[c]!),
      objective: found.value,
      centres,
      scales,
      logLikelihood,
      aic: aicOf(logLikelihood, (classes.length - 1) * (columns + 1)),
      converged: found.outcome === 'converged' && !separated,
      iterations: found.iterations,
      warnings: separated ? [SEPARATION] : explain(found),
    });
  });
}
