import type { Backend } from '@loglik/core';
import { choiceOption, numberOption } from '@loglik/core/backend';
import type { Data, ManySeries } from '../data/numbers.js';
import { precisionOf } from '../fit/device.js';
import { pastLimit } from '../fit/errors.js';
import { type Fields, type FitOptions, readFitOptions, readLimits, wholeNumber } from '../fit/options.js';
import { Pace } from '../fit/pace.js';
import { fitEach, readAll } from '../series/fit-each.js';
import { isMany } from '../series/read.js';
import { MOST_STATES } from '../series/system.js';
import { estimate, OP } from './estimate.js';
import { type StructuralModel, structuralModel } from './model.js';
import { statesOf, type Structure } from './system.js';

export interface StructuralOptions extends FitOptions {
  /** Default `'level'`. `'linear'` adds a slope. */
  trend?: 'level' | 'linear';
  /** The steps in a season, such as 12 for months. Default: no season. */
  period?: number;
}

function readStructure(options: Fields): Structure {
  const trend = choiceOption(OP, 'trend', options.trend, ['level', 'linear']);
  const period = numberOption(OP, 'period', options.period ?? undefined, 1, wholeNumber(1));
  const structure = { trend, period: period > 1 ? period : null };
  const excess = statesOf(structure) - MOST_STATES;
  if (excess > 0) throw pastLimit(OP, `period is ${period}; with this trend the limit is ${period - excess}`);
  return structure;
}

/** Splits a series into a trend, a season and noise, by maximum likelihood. Many series give as many models. */
export function fitStructural(
  k: Backend,
  y: ManySeries,
  options?: StructuralOptions,
): Promise<StructuralModel[]>;
export function fitStructural(k: Backend, y: Data, options?: StructuralOptions): Promise<StructuralModel>;
export async function fitStructural(
  k: Backend,
  y: unknown,
  given?: StructuralOptions,
): Promise<StructuralModel | StructuralModel[]> {
  const dtype = precisionOf(OP, k, 'stateSpaceLoss');
  const options = readFitOptions(OP, given, ['trend', 'period']);
  const structure = readStructure(options);
  const limits = readLimits(OP, options, { maxIterations: 200, tolerance: 1e-7 });
  const pace = new Pace(options);
  const many = isMany(y);
  return fitEach(k, await readAll(OP, y), many, {
    op: OP,
    dtype,
    pace,
    *fit(series) {
      return structuralModel(k, yield* estimate(series, structure, dtype, limits));
    },
    failed(report) {
      const variances = { observation: NaN, level: NaN, slope: NaN, seasonal: NaN };
      const none = new Float64Array();
      const next = { mean: none, covariance: none };
      return structuralModel(k, { ...structure, variances, series: none, unit: NaN, next, ...report });
    },
  });
}
