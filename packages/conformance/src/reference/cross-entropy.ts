import { arrayAt, type Call } from '../call.js';
import { ClassLayout } from './class-layout.js';
import { classLoss } from './class-loss.js';
import { normalizeRow } from './log-softmax.js';
import { INEXACT, exponentialGrowth, type Outcome } from './outcome.js';
import { Sum, sum } from './sum.js';

/** A position costs -Σ coefficient · log-probability, where a coefficient is a class's weight times its smoothed target. */
export function crossEntropy(call: Call): Outcome {
  const [input, target] = [arrayAt(call, 0), arrayAt(call, 1)];
  const { axis, labelSmoothing: smoothing = 0 } = call.options;
  const { classes } = new ClassLayout(input.shape, axis);
  const row = new Float64Array(classes);
  const coefficients = new Float64Array(classes);

  return classLoss(call, ({ layout, weights, reducer, terms, grad }, position) => {
    if (target.shape.length === input.shape.length) layout.readRow(target, position, coefficients);
    else coefficients.fill(0)[target.data[position]!] = 1;
    let magnitude = 0;
    for (let c = 0; c < classes; c++) {
      coefficients[c] = weights[c]! * (coefficients[c]! * (1 - smoothing) + smoothing / classes);
      magnitude += Math.abs(coefficients[c]!);
    }
    if (magnitude === 0) return;

    layout.readRow(input, position, row);
    normalizeRow(row);
    const total = sum(coefficients);
    const scale = reducer.gradientScale(position);
    const term = new Sum();
    for (let c = 0; c < classes; c++) {
      const coefficient = coefficients[c]!;
      const logProbability = row[c]!;
      if (coefficient !== 0) {
        term.add(-coefficient * logProbability);
        terms.scale[position]! += Math.abs(coefficient) * (1 - logProbability);
      }
      const index = layout.index(position, c);
      const probability = Math.exp(logProbability);
      grad.data[index] = scale * (total * probability - coefficient);
      grad.scale[index] =
        Math.abs(scale) *
          (magnitude * probability * exponentialGrowth(logProbability) + Math.abs(coefficient)) +
        (logProbability === -Infinity ? 0 : INEXACT);
    }
    terms.data[position] = term.value;
  });
}
