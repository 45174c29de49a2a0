import type { Precision } from '../fit/device.js';
import { addScaled, apply, applyTransposed, dot } from '../math/dense.js';
import { OrthogonalBasis } from '../math/orthogonal-basis.js';
import type { Recursion } from './system.js';

/** Of a state that nothing is known about, in units of the series' steps. Its bias and its rounding are then alike. */
export const VAGUE_VARIANCE: Readonly<Record<Precision, number>> = { float32: 1e4, float64: 1e8 };

export interface Path {
  /** The values, less the path. */
  readonly rest: Float64Array;
  /** The state one step past the end. */
  readonly end: Float64Array;
}

/** Which values of a series are spent on learning states that start unknown. They add nothing to its likelihood. */
export class VagueStart {
  readonly spent: number[] = [];
  /** How many of the first steps are spent or missing. */
  readonly burnIn: number = 0;
  /** What the spent values after those add to the loss. It does not depend on the parameters. */
  readonly excess: number = 0;
  readonly warnings: string[] = [];
  readonly #recursion: Recursion;
  readonly #flat: Float64Array;
  readonly #basis = new OrthogonalBasis();

  /** `flat` is the state that gives 1 at every step. The series starts with a value. */
  constructor(recursion: Recursion, flat: Float64Array, series: Float64Array, dtype: Precision) {
    this.#recursion = recursion;
    this.#flat = flat;
    const { states, transition } = recursion;
    let loading = recursion.observation;
    for (let t = 0; t < series.length && this.spent.length < states; t++) {
      const isMissing = Number.isNaN(series[t]);
      const isSpent =
        !isMissing && !this.#basis.add(loading.slice(), 1e-9 * Math.sqrt(dot(loading, loading)));
      if (isSpent) this.spent.push(t);
      if (t === this.burnIn && (isSpent || isMissing)) this.burnIn++;
      else if (isSpent)
        this.excess +=
          Math.log((2 * Math.PI * VAGUE_VARIANCE[dtype]) / this.#basis.recipes.at(-1)!.at(-1)! ** 2) / 2;
      loading = applyTransposed(transition, loading, states);
    }
    if (this.spent.length < states)
      this.warnings.push(
        'Some place in the season has no value, so its forecasts mean nothing and have very wide bands.',
      );
    if (dtype === 'float32' && states > 1)
      this.warnings.push(
        'In float32, the unknown start of this model can leave fewer than three digits right; fit it in float64 for more.',
      );
  }

  /**
   * Takes out the noiseless path through the spent values. What is left starts at 0, whatever the series' offset or
   * slope, and has the same likelihood.
   */
  removePath(values: Float64Array, onState?: (state: Float64Array, step: number) => void): Path {
    const { states, transition, observation } = this.#recursion;
    const base = values[0]!;
    const known = this.spent.map((t) => values[t]! - base);
    let state: Float64Array = new Float64Array(states);
    this.#basis.vectors.forEach((unit, i) => addScaled(state, dot(this.#basis.recipes[i]!, known), unit));
    const withBase = (): Float64Array => state.map((value, i) => value + base * this.#flat[i]!);
    const rest = new Float64Array(values.length);
    for (let t = 0; t < values.length; t++) {
      rest[t] = values[t]! - base - dot(observation, state);
      onState?.(withBase(), t);
      state = apply(transition, state, states);
    }
    return { rest, end: withBase() };
  }
}
