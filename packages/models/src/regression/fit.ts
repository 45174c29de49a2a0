import type { Backend } from '@loglik/core';
import { choiceOption, flagOption, invalidArgument, numberOption } from '@loglik/core/backend';
import type { Data } from '../data/numbers.js';
import { checkRows, readColumn, readNames, readTable } from '../data/table.js';
import { precisionOf, withResident } from '../fit/device.js';
import { counted, invalidData } from '../fit/errors.js';
import { aicOf, reportOf } from '../fit/model.js';
import { type FitOptions, NOT_NEGATIVE, readFitOptions, readLimits } from '../fit/options.js';
import { Pace } from '../fit/pace.js';
import { dot, standardError } from '../math/dense.js';
import { designOf, type Problem } from './design.js';
import { CURVED, type Family, OP } from './families.js';
import { leastSquares } from './least-squares.js';
import { type RegressionModel, regressionModel } from './model.js';
import { newton } from './newton.js';

export interface RegressionOptions extends FitOptions {
  /** Default `'gaussian'`. Each has its canonical link. */
  family?: Family;
  /** Default `true`. */
  intercept?: boolean;
  /** Each row's precision, as statsmodels' `var_weights`: for a share of trials, their number. */
  weights?: Data;
  /** Added to each row's linear predictor, such as the logarithm of its exposure. */
  offset?: Data;
  /** Adds this times half the squared coefficients, but for the intercept, to the loss. Default 0. */
  l2?: number;
  /** Of the columns, for `summary()` and for errors. */
  names?: readonly string[];
}

/** Linear, logistic or Poisson regression, with standard errors. */
export async function fitRegression(
  k: Backend,
  x: Data,
  y: Data,
  given?: RegressionOptions,
): Promise<RegressionModel> {
  const dtype = precisionOf(OP, k, 'gram');
  const options = readFitOptions(OP, given, ['family', 'intercept', 'weights', 'offset', 'l2', 'names']);
  const family = choiceOption(OP, 'family', options.family, ['gaussian', 'binomial', 'poisson']);
  const intercept = flagOption(OP, 'intercept', options.intercept ?? true);
  const l2 = numberOption(OP, 'l2', options.l2, 0, NOT_NEGATIVE);
  const limits = readLimits(OP, options, { maxIterations: 100, tolerance: 1e-9 });
  const curved = family === 'gaussian' ? undefined : CURVED[family];
  const pace = new Pace(options);
  const [table, targets, weights, offset] = await Promise.all([
    readTable(OP, 'x', x),
    readColumn(OP, 'y', y, curved?.rule),
    options.weights == null ? null : readColumn(OP, 'weights', options.weights, NOT_NEGATIVE),
    options.offset == null ? null : readColumn(OP, 'offset', options.offset),
  ]);
  for (const [name, column] of Object.entries({ y: targets, weights, offset }))
    if (column) checkRows(OP, name, column.length, 'x', table);
  const names = readNames(OP, options.names, table.columns);

  const size = table.columns + Number(intercept);
  if (size === 0) throw invalidArgument(OP, 'x has no columns, and intercept is false');
  const count = weights ? weights.filter((weight) => weight > 0).length : table.rows;
  const needed = (l2 > 0 ? 1 : size) + Number(!curved);
  if (count < needed) {
    const rows = `${counted(count, 'row')}${count < table.rows ? ' with any weight' : ''}`;
    throw invalidData(
      OP,
      `x has ${rows}, and a fit of ${counted(size, 'coefficient')} needs at least ${needed}`,
    );
  }
  const meanWeight = weights ? weights.reduce((sum, weight) => sum + weight / table.rows, 0) : 1;
  const problem: Problem = {
    k,
    dtype,
    pace,
    x: table,
    y: targets,
    names,
    intercept,
    weights: weights && weights.map((weight) => weight / meanWeight),
    offset,
    l2: l2 / meanWeight,
  };
  return withResident(k, async (resident) => {
    const design = await designOf(problem, resident);
    const solution = await (curved
      ? newton(problem, design, curved, meanWeight, limits, resident)
      : leastSquares(problem, design, count, limits));
    const { theta, information, dispersion, logLikelihood } = solution;
    return regressionModel({
      family,
      intercept,
      names,
      coefficients: Float64Array.from(design.recipes, (recipe) => dot(recipe, theta)),
      standardErrors: Float64Array.from(
        design.recipes,
        (recipe) => Math.sqrt(dispersion) * standardError(information, recipe),
      ),
      ...reportOf({ ...solution, aic: aicOf(logLikelihood, size) }),
    });
  });
}
