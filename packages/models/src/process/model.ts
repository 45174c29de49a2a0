import type { Backend, GaussianProcessKernel } from '@loglik/core';
import { flagOption, numberOption, readOptions } from '@loglik/core/backend';
import type { Data } from '../data/numbers.js';
import { readTable } from '../data/table.js';
import { pastLimit } from '../fit/errors.js';
import { type FitReport, type Model, reportOf, save } from '../fit/model.js';
import { requiredNumber, SEED, wholeNumber } from '../fit/options.js';
import { summaryOf } from '../fit/summary.js';
import { parametersOf } from './kernel.js';
import { Observations } from './observations.js';
import { Posterior, type Prediction } from './posterior.js';

export interface GaussianProcessParameters {
  /** With every parameter, in the data's units. */
  readonly kernel: GaussianProcessKernel;
  /** A variance. */
  readonly noise: number;
  /** What had to be added to the noise for the covariance to factorise. Most often 0. */
  readonly jitter: number;
}

export interface GaussianProcessModel extends Model, GaussianProcessParameters {
  /** Of the process, or with `noise: true` of a new observation. */
  predict(x: Data, options?: { noise?: boolean }): Promise<Prediction>;
  /** `[count, points]`. Without a seed, each call draws afresh. */
  sample(x: Data, count: number, options?: { seed?: number; noise?: boolean }): Promise<Float64Array>;
}

export interface GaussianProcessState extends FitReport, GaussianProcessParameters {
  /** `[y.length, columns]`. */
  readonly x: Float64Array;
  readonly columns: number;
  readonly y: Float64Array;
}

const MOST_SAMPLED_POINTS = 10_000;

export function jitterWarning(jitter: number): string {
  return `The covariance was not positive definite, so a jitter of ${jitter.toExponential(1)} was added to the noise.`;
}

export function gaussianProcessModel(k: Backend, state: GaussianProcessState): GaussianProcessModel {
  const { kernel, noise, jitter, x, columns, y } = state;
  const warnings = [...state.warnings];
  let posterior: Posterior | undefined;
  function posteriorFor(op: string): Posterior {
    if (posterior) return posterior;
    const data = new Observations(op, k, { rows: y.length, columns, values: x }, y, kernel);
    return (posterior = new Posterior(data, kernel, noise + jitter, (more) =>
      warnings.push(jitterWarning(more)),
    ));
  }
  return {
    kernel,
    noise,
    jitter,
    ...reportOf(state),
    warnings,
    async predict(points, given) {
      const hasNoise = flagOption('predict', 'noise', readOptions('predict', given, ['noise']).noise);
      return posteriorFor('predict').predict(
        await readTable('predict', 'x', points, columns),
        hasNoise ? noise : 0,
      );
    },
    async sample(points, givenCount, given) {
      const options = readOptions('sample', given, ['seed', 'noise']);
      const count = requiredNumber('sample', 'count', givenCount, wholeNumber(0));
      const seed = numberOption('sample', 'seed', options.seed, Math.floor(Math.random() * 2 ** 32), SEED);
      const hasNoise = flagOption('sample', 'noise', options.noise);
      const table = await readTable('sample', 'x', points, columns);
      if (table.rows > MOST_SAMPLED_POINTS)
        throw pastLimit(
          'sample',
          `x has ${table.rows} rows, which are drawn jointly; the limit is ${MOST_SAMPLED_POINTS}`,
        );
      return posteriorFor('sample').sample(table, count, hasNoise ? noise : 0, seed);
    },
    summary() {
      const rows = parametersOf(kernel, columns).map(({ name, leaf, value }) => [name, leaf.type, value!]);
      const table = [['', 'kernel', 'estimate'], ...rows, ['noise', '', noise]];
      return summaryOf(`Gaussian process on ${y.length} points`, { ...state, warnings }, table);
    },
    toJSON: () => save('gaussianProcess', state),
  };
}
