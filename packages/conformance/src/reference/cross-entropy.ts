import { arrayAt, type TestCall } from '../test-call.js';
import { ClassLayout } from './class-layout.js';
import { classLoss } from './class-loss.js';
import { INEXACT, type Outcome } from './outcome.js';
import { SoftmaxRow, writeLogitGradient } from './softmax-row.js';
import { Sum } from './sum.js';

/**
 * A position costs -Σ coefficient · log-probability, where a coefficient is a class's weight times its smoothed target.
 * `growth` magnifies each position's allowance, where its logits are not exact.
 */
export function crossEntropyOf(call: TestCall, growth?: Float64Array): Outcome {
  const [input, target] = [arrayAt(call, 0), arrayAt(call, 1)];
  const { axis, labelSmoothing: smoothing = 0 } = call.options;
  const layout = new ClassLayout(input.shape, axis);
  const { classes } = layout;
  const row = new SoftmaxRow(layout);
  const coefficients = new Float64Array(classes);

  return classLoss(call, ({ weights, reducer, terms, grad }, position) => {
    if (target.shape.length === input.shape.length) layout.readRow(target, position, coefficients);
    else coefficients.fill(0)[target.data[position]!] = 1;
    let magnitude = 0;
    for (let c = 0; c < classes; c++) {
      coefficients[c] = weights[c]! * (coefficients[c]! * (1 - smoothing) + smoothing / classes);
      magnitude += Math.abs(coefficients[c]!);
    }
    if (magnitude === 0) return;

    const { logProbabilities } = row.read(input, position);
    const term = new Sum();
    for (let c = 0; c < classes; c++) {
      if (coefficients[c] === 0) continue;
      term.add(-coefficients[c]! * logProbabilities[c]!);
      terms.scale[position]! += Math.abs(coefficients[c]!) * row.scaleOf(c) + INEXACT;
    }
    writeLogitGradient(
      grad,
      layout,
      position,
      logProbabilities,
      coefficients,
      reducer.gradientScale(position),
    );
    terms.data[position] = term.value;
    if (!growth) return;
    terms.scale[position]! *= growth[position]!;
    for (let c = 0; c < classes; c++) grad.scale[layout.index(position, c)]! *= growth[position]!;
  });
}
