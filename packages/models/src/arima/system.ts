import type { Question } from '../series/questions.js';
import { emptySystem, type Recursion, type System } from '../series/system.js';
import { armaStatesOf, type Orders } from './order.js';
import { pullBackStationary, setStationaryCovariance } from './stationary-start.js';

/** Where a polynomial's plain and seasonal factors stand among the parameters. */
interface Factors {
  readonly plainAt: number;
  readonly plain: number;
  readonly seasonalAt: number;
  readonly seasonal: number;
  readonly period: number;
  /** Of the cross terms: autoregressive coefficients are written with a minus. */
  readonly sign: number;
  /** The place of lag 1 in the product. */
  readonly first: number;
}

function multiply(factors: Factors, values: ArrayLike<number>, product: number[]): void {
  const { plainAt, plain, seasonalAt, seasonal, period, sign, first } = factors;
  product.fill(0, first);
  for (let i = 0; i < plain; i++) product[first + i] = values[plainAt + i]!;
  for (let j = 0; j < seasonal; j++) {
    const [at, value] = [first + (j + 1) * period, values[seasonalAt + j]!];
    product[at - 1]! += value;
    for (let i = 0; i < plain; i++) product[at + i]! += sign * value * values[plainAt + i]!;
  }
}

function pullBackProduct(
  factors: Factors,
  values: ArrayLike<number>,
  byProduct: readonly number[],
  out: Float64Array,
): void {
  const { plainAt, plain, seasonalAt, seasonal, period, sign, first } = factors;
  for (let i = 0; i < plain; i++) out[plainAt + i] = byProduct[first + i]!;
  for (let j = 0; j < seasonal; j++) {
    const at = first + (j + 1) * period;
    out[seasonalAt + j] = byProduct[at - 1]!;
    for (let i = 0; i < plain; i++) {
      out[plainAt + i]! += sign * byProduct[at + i]! * values[seasonalAt + j]!;
      out[seasonalAt + j]! += sign * byProduct[at + i]! * values[plainAt + i]!;
    }
  }
}

/** Makes the states from `first` on the last values of the series, the latest first. */
function addLags(
  { states, transition, observation }: Recursion,
  first: number,
  weights: readonly number[],
): void {
  if (weights.length === 0) return;
  observation.set(weights, first);
  transition.set(observation, first * states);
  for (let i = first + 1; i < states; i++) transition[i * states + i - 1] = 1;
}

/** How a series goes on if its differences are 0. */
export function lagRecursion(weights: readonly number[]): Recursion {
  const recursion = emptySystem(weights.length);
  addLags(recursion, 0, weights);
  return recursion;
}

/** Harvey's form of the differenced series. Given differencing weights, more states undo the differences. */
export class ArimaSystem {
  readonly system: System;
  readonly armaStates: number;
  readonly #arFactors: Factors;
  readonly #maFactors: Factors;
  readonly #ar: number[];
  /** It starts with 1. */
  readonly #ma: number[];
  #variance = 1;

  constructor(orders: Orders, weights: readonly number[]) {
    const [[p, , q], [P, , Q, period]] = [orders.order, orders.seasonal];
    const r = armaStatesOf(orders);
    this.armaStates = r;
    this.system = emptySystem(r + weights.length);
    this.#arFactors = { plainAt: 0, plain: p, seasonalAt: p + q, seasonal: P, period, sign: -1, first: 0 };
    this.#maFactors = { plainAt: p, plain: q, seasonalAt: p + q + P, seasonal: Q, period, sign: 1, first: 1 };
    this.#ar = Array<number>(r).fill(0);
    this.#ma = Array<number>(r).fill(1);
    const { states, transition, observation } = this.system;
    observation[0] = 1;
    for (let i = 0; i + 1 < r; i++) transition[i * states + i + 1] = 1;
    addLags(this.system, r, weights);
  }

  /** `coefficients` starts with those of `POLYNOMIALS`. */
  set(coefficients: ArrayLike<number>, variance: number): void {
    const { states, transition, processNoise, initialCovariance } = this.system;
    const ar = this.#ar;
    const ma = this.#ma;
    this.#variance = variance;
    multiply(this.#arFactors, coefficients, ar);
    multiply(this.#maFactors, coefficients, ma);
    for (let i = 0; i < ar.length; i++) {
      transition[i * states] = ar[i]!;
      for (let j = 0; j < ar.length; j++) processNoise[i * states + j] = variance * ma[i]! * ma[j]!;
    }
    setStationaryCovariance(ar, processNoise, initialCovariance, states);
  }

  /** Writes the gradient by the coefficients that were last set, and gives that by the variance's logarithm. */
  pullBack(coefficients: ArrayLike<number>, answers: Question['answers'], out: Float64Array): number {
    const { states, initialCovariance } = this.system;
    const { gradTransition, gradProcessNoise, gradInitialCovariance } = answers;
    const ma = this.#ma;
    const byAr = Array<number>(ma.length).fill(0);
    const byMa = Array<number>(ma.length).fill(0);
    pullBackStationary(this.#ar, initialCovariance, gradInitialCovariance!, states, byAr);
    let byLogVariance = 0;
    for (let i = 0; i < ma.length; i++) {
      if (gradTransition) byAr[i]! += gradTransition[i * states]!;
      let pull = 0;
      for (let j = 0; j < ma.length; j++)
        pull += (gradProcessNoise![i * states + j]! + gradInitialCovariance![i * states + j]!) * ma[j]!;
      byMa[i] = 2 * this.#variance * pull;
      byLogVariance += this.#variance * pull * ma[i]!;
    }
    pullBackProduct(this.#arFactors, coefficients, byAr, out);
    pullBackProduct(this.#maFactors, coefficients, byMa, out);
    return byLogVariance;
  }
}
