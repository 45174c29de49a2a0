import type { TestCall } from '../test-call.js';
import { UNSPECIFIED, estimate, type Estimate } from './outcome.js';
import { sum } from './sum.js';

/** The options of every loss: turns terms into the loss, and gives each term's gradient scale. */
export class Reducer {
  /** The mean's divisor is 0, so every gradient is 0. */
  readonly isEmpty: boolean;
  readonly #call: TestCall;
  readonly #divisor: number;
  readonly #dividesByCount: boolean;

  constructor(call: TestCall, count: number) {
    const { reduction = 'mean', normalizer } = call.options;
    this.#call = call;
    this.#dividesByCount = reduction === 'mean' && normalizer === undefined;
    if (reduction !== 'mean') this.#divisor = 1;
    else this.#divisor = typeof normalizer === 'object' ? normalizer.data[0]! : (normalizer ?? count);
    this.isEmpty = this.#divisor === 0;
  }

  gradientScale(term: number): number {
    const { gradOutput = 1 } = this.#call;
    if (typeof gradOutput === 'number') return gradOutput / this.#divisor;
    return gradOutput.data[gradOutput.shape.length === 0 ? 0 : term]! / this.#divisor;
  }

  /** A bad label, target, variance or matrix makes a reduced loss NaN, whatever the divisor. */
  loss(terms: Estimate, hasBadData: boolean): Estimate {
    const { reduction, emptyMean } = this.#call.options;
    if (reduction === 'none') return terms;
    const loss = estimate([], terms.dtype);
    if (hasBadData) loss.data[0] = NaN;
    else if (this.isEmpty) loss.data[0] = emptyMean === 'zero' ? 0 : NaN;
    else {
      loss.data[0] = sum(terms.data) / this.#divisor;
      loss.scale[0] = sum(terms.scale) / Math.abs(this.#divisor);
    }
    return loss;
  }

  /** The contract does not say whether a bad label counts in the divisor, so the sound gradients may be anything. */
  allowForBadLabel(grad: Estimate): void {
    if (this.#dividesByCount) grad.scale.fill(UNSPECIFIED);
  }
}
