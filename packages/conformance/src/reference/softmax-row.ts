import type { HostArray } from '../host-array.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { ClassLayout } from './class-layout.js';
import { INEXACT, estimate, exponentialGrowth, type Estimate, type Outcome } from './outcome.js';
import { Sum, sum, sumOfMagnitudes } from './sum.js';

/** One row of logits, normalised so that a near-certain class keeps its relative accuracy. */
export class SoftmaxRow {
  /** All NaN if the row is all masked, or holds +Infinity or NaN. */
  readonly logProbabilities: Float64Array;
  /** The first class with the greatest logit. */
  top = 0;
  /** NaN if the row holds one. */
  greatestLogit = NaN;
  /** ln Σ exp(logit - `greatestLogit`). */
  logTotal = NaN;

  constructor(private readonly layout: ClassLayout) {
    this.logProbabilities = new Float64Array(layout.classes);
  }

  read(input: HostArray, position: number): this {
    const row = this.logProbabilities;
    this.layout.readRow(input, position, row);
    let greatest = -Infinity;
    for (let c = 0; c < row.length; c++) greatest = Math.max(greatest, row[c]!);
    const top = row.indexOf(greatest);
    const others = new Sum();
    for (let c = 0; c < row.length; c++) if (c !== top) others.add(Math.exp(row[c]! - greatest));
    const logTotal = Number.isFinite(greatest) ? Math.log1p(others.value) : NaN;
    for (let c = 0; c < row.length; c++) row[c] = row[c]! - greatest - logTotal;
    this.top = top;
    this.greatestLogit = greatest;
    this.logTotal = logTotal;
    return this;
  }

  /** The top class's log-probability is a sum of exponentials, and has their errors. */
  get topGrowth(): number {
    return exponentialGrowth(Math.log(this.logTotal));
  }

  /** The `scale` of a class's log-probability. */
  scaleOf(c: number): number {
    return -this.logProbabilities[c]! * (c === this.top ? this.topGrowth : 1) + INEXACT;
  }
}

/** The outcome of an op that gives a value for each logit, in the dtype that its options ask for. */
export function mapSoftmaxRows(
  call: TestCall,
  valueOf: (logProbability: number) => number,
  scaleOf: (row: SoftmaxRow, c: number) => number,
): Outcome {
  const input = arrayAt(call, 0);
  const layout = new ClassLayout(input.shape, call.options.axis);
  const result = estimate(input.shape, call.options.dtype ?? input.dtype);
  const row = new SoftmaxRow(layout);
  for (let position = 0; position < layout.positions; position++) {
    row.read(input, position);
    for (let c = 0; c < layout.classes; c++) {
      const index = layout.index(position, c);
      result.data[index] = valueOf(row.logProbabilities[c]!);
      result.scale[index] = scaleOf(row, c);
    }
  }
  return { results: { result } };
}

/**
 * Writes factor · (p · Σ coefficients - coefficient) for each class of a position: the gradient of
 * -Σ coefficient · ln p by the logits. A likely class takes 1 - p and the other coefficients' sum, which do not cancel.
 */
export function writeLogitGradient(
  grad: Estimate,
  layout: ClassLayout,
  position: number,
  logProbabilities: Float64Array,
  coefficients: Float64Array,
  factor: number,
): void {
  const [total, magnitude] = [sum(coefficients), sumOfMagnitudes(coefficients)];
  for (let c = 0; c < layout.classes; c++) {
    const index = layout.index(position, c);
    const logProbability = logProbabilities[c]!;
    const probability = Math.exp(logProbability);
    let value = total * probability - coefficients[c]!;
    let scale = magnitude * probability * exponentialGrowth(logProbability) + Math.abs(coefficients[c]!);
    if (probability > 0.5) {
      const others = coefficients.with(c, 0);
      const shortfall = -Math.expm1(logProbability);
      value = sum(others) - total * shortfall;
      // A backward may be given a log-probability above 0.
      const gap = Math.abs(shortfall);
      scale = sumOfMagnitudes(others) + magnitude * gap * exponentialGrowth(Math.log(gap));
    }
    grad.data[index] = factor * value;
    grad.scale[index] = Math.abs(factor) * scale + (logProbability === -Infinity ? 0 : INEXACT);
  }
}
