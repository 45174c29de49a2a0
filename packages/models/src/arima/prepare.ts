import type { Precision } from '../fit/device.js';
import { invalidData } from '../fit/errors.js';
import { addScaled, dot } from '../math/dense.js';
import { rootMeanSquare } from '../math/moments.js';
import { OrthogonalBasis } from '../math/orthogonal-basis.js';
import { bridge } from '../series/bridge.js';
import { difference, differencingWeights, unitDrift } from '../series/differences.js';
import { isRounding, type Series } from '../series/read.js';
import { VagueStart } from '../series/vague-start.js';
import type { Orders } from './order.js';
import { lagRecursion } from './system.js';

export const OP = 'fitArima';

function combine(
  base: Float64Array,
  weights: ArrayLike<number>,
  columns: readonly Float64Array[],
  sign: number,
): Float64Array {
  for (let j = 0; j < weights.length; j++) addScaled(base, sign * weights[j]!, columns[j]!);
  return base;
}

function scale(values: Float64Array, factor: number): Float64Array {
  for (let t = 0; t < values.length; t++) values[t]! *= factor;
  return values;
}

function lastValues(values: Float64Array, count: number): Float64Array {
  return values.slice(values.length - count).reverse();
}

/**
 * A series as the filter gets it: without its least-squares fit to the mean and `exog`, in steps of about 1, and
 * differenced. A gap would spoil its neighbours' differences, so a series with gaps keeps its levels.
 */
export class Prepared {
  readonly source: Series;
  readonly weights: readonly number[];
  readonly hasMean: boolean;
  /** Only for a series that keeps its levels. */
  readonly start: VagueStart | null;
  readonly values: Float64Array;
  /** Differenced, with its gaps bridged. */
  readonly rough: Float64Array;
  readonly unit: number;
  readonly isExact: boolean;
  /** How many values count in the likelihood. */
  readonly terms: number;
  /** Orthogonal mixtures of the mean and `exog`. The parameters are shifts along them. */
  readonly regressors: Float64Array[];
  /** For each, its weights on the mean and `exog`, in the data's units. */
  readonly recipes: Float64Array[];
  readonly #columns: readonly Float64Array[];
  readonly #leastSquares: Float64Array;

  constructor(
    source: Series,
    { order: [, d], seasonal: [, D, , period] }: Orders,
    hasMean: boolean,
    exog: readonly Float64Array[],
    dtype: Precision,
  ) {
    const y = source.values;
    const weights = differencingWeights(d, D, period);
    const lags = weights.length;
    const hasGaps = source.moments.count < y.length;
    const start =
      hasGaps && lags > 0
        ? new VagueStart(lagRecursion(weights), new Float64Array(lags).fill(1), y, dtype)
        : null;
    const roughen = (values: Float64Array): Float64Array =>
      difference(hasGaps ? bridge(values, y, D > 0 ? period : 1) : values, weights);
    const prepare = (values: Float64Array): Float64Array =>
      start ? start.removePath(values).rest : difference(values, weights);
    this.source = source;
    this.weights = weights;
    this.hasMean = hasMean;
    this.start = start;
    this.terms = source.moments.count - (start?.spent.length ?? lags);
    this.#columns = hasMean ? [unitDrift(weights, y.length, lags), ...exog] : exog;

    const basis = new OrthogonalBasis();
    this.#columns.forEach((column, j) => {
      const rough = roughen(column);
      if (!basis.add(rough, 1e-10 * Math.sqrt(dot(rough, rough)) + 1e-14 * Math.sqrt(dot(column, column))))
        return;
      const others = `${hasMean ? 'the mean and ' : ''}the columns before it${lags ? ', once differenced' : ''}`;
      throw invalidData(OP, `column ${j - Number(hasMean)} of exog adds nothing to ${others}; leave it out`);
    });
    const rough = roughen(y);
    this.#leastSquares = basis.project(rough);
    const columns = this.#columns.map(prepare);
    const values = hasGaps ? combine(prepare(y), this.#leastSquares, columns, -1) : rough;
    const unit = rootMeanSquare(rough);
    this.isExact = isRounding(hasGaps ? Math.min(unit, rootMeanSquare(values)) : unit, source);
    this.unit = unit;
    this.rough = scale(rough, 1 / unit);
    this.values = hasGaps ? scale(values, 1 / unit) : rough;
    const size = Math.sqrt(rough.length);
    this.regressors = basis.recipes.map((recipe) =>
      scale(combine(new Float64Array(values.length), recipe, columns, 1), size),
    );
    this.recipes = basis.recipes.map((recipe) => scale(recipe, size * unit));
  }

  /** The mean, if there is one, and then the coefficients of `exog`. */
  coefficientsAt(shifts: ArrayLike<number>): Float64Array {
    const coefficients = this.#leastSquares.slice();
    this.recipes.forEach((recipe, j) => addScaled(coefficients.subarray(0, j + 1), shifts[j]!, recipe));
    return coefficients;
  }

  /** What the series' last values, without `exog`, hold beyond the filter's states. The latest is first. */
  lagsAt(coefficients: Float64Array): Float64Array {
    const count = this.weights.length;
    const rest = combine(this.source.values.slice(), coefficients, this.#columns, -1);
    const lags = this.start ? this.start.removePath(rest).end : lastValues(rest, count);
    if (this.hasMean) addScaled(lags, coefficients[0]!, lastValues(this.#columns[0]!, count));
    return lags;
  }
}
