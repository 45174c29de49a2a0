import type { Precision } from '../fit/device.js';
import { addScaled, dot } from '../math/dense.js';
import type { Evaluation } from '../optimize/line-search.js';
import { type Likelihood, lossQuestion, type Question, type Variable } from '../series/questions.js';
import { VAGUE_VARIANCE } from '../series/vague-start.js';
import { coefficientCount, degreesOf, type Orders } from './order.js';
import { fromPartials, pullBackPartials } from './partial-correlations.js';
import type { Prepared } from './prepare.js';
import { ArimaSystem } from './system.js';

/** The last parameter is scaled so that each value tells as much about it as about a coefficient. */
export const varianceAt = (parameter: number): number => Math.exp(Math.SQRT2 * parameter);

/** Its parameters are the polynomials' coefficients, the shifts along the regressors, and the variance's. */
export class ArimaLikelihood implements Likelihood {
  readonly question: Question;
  readonly size: number;
  readonly #data: Prepared;
  readonly #form: ArimaSystem;
  readonly #firstShift: number;

  constructor(data: Prepared, orders: Orders, dtype: Precision) {
    const { values, regressors, start } = data;
    this.#data = data;
    this.#form = new ArimaSystem(orders, start ? data.weights : []);
    this.#firstShift = coefficientCount(orders);
    this.size = this.#firstShift + regressors.length + 1;
    const { system, armaStates } = this.#form;
    for (let i = armaStates; i < system.states; i++)
      system.initialCovariance[i * (system.states + 1)] = VAGUE_VARIANCE[dtype];
    const wrt: Variable[] = ['processNoise', 'initialCovariance'];
    if (orders.order[0] + orders.seasonal[0] > 0) wrt.push('transition');
    if (regressors.length > 0) wrt.push('series');
    this.question = lossQuestion(
      regressors.length > 0 ? values.slice() : values,
      system,
      start?.burnIn ?? 0,
      wrt,
    );
  }

  pose(parameters: Float64Array): void {
    const { values, regressors } = this.#data;
    const { series } = this.question;
    this.#form.set(parameters, varianceAt(parameters[this.size - 1]!));
    if (regressors.length > 0) series.set(values);
    for (let j = 0; j < regressors.length; j++)
      addScaled(series, -parameters[this.#firstShift + j]!, regressors[j]!);
  }

  evaluation(parameters: Float64Array): Evaluation {
    const { answers } = this.question;
    const { regressors } = this.#data;
    const gradient = new Float64Array(this.size);
    gradient[this.size - 1] = Math.SQRT2 * this.#form.pullBack(parameters, answers, gradient);
    for (let j = 0; j < regressors.length; j++)
      gradient[this.#firstShift + j] = -dot(answers.grad!, regressors[j]!);
    return { value: answers.loss![0]!, gradient };
  }
}

/** How near to 1 a partial correlation may come. */
const EDGE: Readonly<Record<Precision, number>> = { float32: 1 - 1e-4, float64: 1 - 1e-8 };

/**
 * The same by angles, whose sines are the partial correlations. Any angles give a stationary, invertible model, and
 * a peak on the edge of those is an ordinary one.
 */
export class AngleLikelihood implements Likelihood {
  readonly question: Question;
  /** Those of the angles that were last posed. */
  readonly parameters: Float64Array;
  readonly #inner: ArimaLikelihood;
  readonly #edge: number;
  readonly #polynomials: { first: number; sign: number; partials: number[] }[] = [];

  constructor(inner: ArimaLikelihood, orders: Orders, dtype: Precision) {
    this.question = inner.question;
    this.parameters = new Float64Array(inner.size);
    this.#inner = inner;
    this.#edge = EDGE[dtype];
    let first = 0;
    degreesOf(orders).forEach((degree, i) => {
      if (degree > 0)
        this.#polynomials.push({ first, sign: i % 2 ? -1 : 1, partials: Array<number>(degree).fill(0) });
      first += degree;
    });
  }

  pose(x: Float64Array): void {
    const { parameters } = this;
    for (let i = 0; i < x.length; i++) parameters[i] = x[i]!;
    for (const { first, sign, partials } of this.#polynomials) {
      for (let i = 0; i < partials.length; i++) partials[i] = this.#edge * Math.sin(x[first + i]!);
      const coefficients = fromPartials(partials);
      for (let i = 0; i < partials.length; i++) parameters[first + i] = sign * coefficients[i]!;
    }
    this.#inner.pose(parameters);
  }

  evaluation(x: Float64Array): Evaluation {
    const found = this.#inner.evaluation(this.parameters);
    for (const { first, sign, partials } of this.#polynomials) {
      pullBackPartials(partials, found.gradient, first);
      for (let i = first; i < first + partials.length; i++)
        found.gradient[i]! *= sign * this.#edge * Math.cos(x[i]!);
    }
    return found;
  }
}
