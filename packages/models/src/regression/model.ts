import { readOptions } from '@loglik/core/backend';
import type { Data } from '../data/numbers.js';
import { checkRows, readColumn, readTable } from '../data/table.js';
import { type FitReport, type Model, save } from '../fit/model.js';
import { summaryOf } from '../fit/summary.js';
import { apply } from '../math/dense.js';
import { type Family, MEANS } from './families.js';

export interface RegressionParameters {
  readonly family: Family;
  readonly intercept: boolean;
  /** Of the columns of `x`. */
  readonly names: readonly string[];
  /** The intercept is first. */
  readonly coefficients: Float64Array;
  readonly standardErrors: Float64Array;
}

export interface RegressionModel extends Model, RegressionParameters {
  /** Each row's mean: a probability for `'binomial'`, and a rate for `'poisson'`. */
  predict(x: Data, options?: { offset?: Data }): Promise<Float64Array>;
}

export type RegressionState = FitReport & RegressionParameters;

const TITLES: Readonly<Record<Family, string>> = {
  gaussian: 'Linear regression',
  binomial: 'Logistic regression',
  poisson: 'Poisson regression',
};

export function regressionModel(state: RegressionState): RegressionModel {
  const { family, intercept, names, coefficients, standardErrors } = state;
  return {
    ...state,
    async predict(x, given) {
      const options = readOptions('predict', given, ['offset']);
      const [table, offset] = await Promise.all([
        readTable('predict', 'x', x, names.length),
        options.offset == null ? null : readColumn('predict', 'offset', options.offset),
      ]);
      if (offset) checkRows('predict', 'offset', offset.length, 'x', table);
      const base = intercept ? coefficients[0]! : 0;
      const linear = apply(table.values, coefficients.subarray(Number(intercept)), table.rows);
      return linear.map((value, i) => MEANS[family](base + value + (offset?.[i] ?? 0)));
    },
    summary() {
      const rows = [...(intercept ? ['intercept'] : []), ...names].map((name, j) => {
        const [value, error] = [coefficients[j]!, standardErrors[j]!];
        return [name, value, error, (value / error).toFixed(2)];
      });
      return summaryOf(TITLES[family], state, [['', 'estimate', 'standard error', 'z'], ...rows]);
    },
    toJSON: () => save('regression', state),
  };
}
