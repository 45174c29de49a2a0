import { arrayAt, type TestCall } from '../test-call.js';
import { ClassLayout } from './class-layout.js';
import { classLoss } from './class-loss.js';
import { INEXACT, exponentialGrowth, type Outcome } from './outcome.js';
import { scaledLogits } from './scaled-logits.js';
import { SoftmaxRow, writeLogitGradient } from './softmax-row.js';
import { Sum } from './sum.js';
import { IGNORED, tokenLabels } from './token-labels.js';

/** What (1 - p)^gamma does to a label's term, to its gradient, and to the errors of both. */
function focusOf(logProbability: number, gamma: number): [term: number, gradient: number, growth: number] {
  if (gamma === 0 || logProbability === -Infinity) return [1, 1, 1];
  const doubt = -Math.expm1(logProbability);
  const odds = doubt === 0 ? 1 : (-logProbability * Math.exp(logProbability)) / doubt;
  const factor = doubt ** gamma;
  return [factor, factor * (1 + gamma * odds), (1 + gamma) * exponentialGrowth(gamma * Math.log(doubt))];
}

/**
 * A position costs -Σ coefficient · log-probability, where a coefficient is a class's weight times its smoothed target.
 * `inexactness` magnifies each position's allowance, where its logits are not exact.
 */
export function crossEntropyOf(call: TestCall, inexactness?: Float64Array): Outcome {
  const [input, target] = [arrayAt(call, 0), arrayAt(call, 1)];
  const { shift, attentionMask, ...options } = call.options;
  const layout = new ClassLayout(input.shape, options.axis);
  const { classes } = layout;
  if (shift || attentionMask) {
    const { labels, fault } = tokenLabels(target.shape, target, classes, call.options);
    const plain = { ...call, operands: [input, labels], options: { ...options, ignoreIndex: IGNORED } };
    return { ...crossEntropyOf(plain, inexactness), fault };
  }

  const { labelSmoothing: smoothing = 0, temperature = 1, zLoss = 0, gamma = 0 } = options;
  const scaled = scaledLogits(input, layout, options);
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
    if (magnitude === 0 && zLoss === 0) return;

    const { logProbabilities, greatestLogit, logTotal } = row.read(scaled.logits, position);
    const [ofTerm, ofGradient, focusGrowth] = focusOf(logProbabilities[target.data[position]!]!, gamma);
    const term = new Sum();
    for (let c = 0; c < classes; c++) {
      if (coefficients[c] === 0) continue;
      term.add(-ofTerm * coefficients[c]! * logProbabilities[c]!);
      terms.scale[position]! += ofTerm * Math.abs(coefficients[c]!) * row.scaleOf(c) + INEXACT;
    }
    const factor = reducer.gradientScale(position);
    writeLogitGradient(grad, layout, position, logProbabilities, coefficients, factor * ofGradient);

    const ofLogits = inexactness ? (inexactness[position]! - 1) / temperature : 0;
    const growth = focusGrowth * (scaled.growth[position]! + ofLogits);
    if (zLoss > 0) {
      const greatest = greatestLogit + scaled.offsets[position]!;
      const logSumExp = greatest + logTotal;
      const itsScale = Math.abs(greatest) + logTotal * row.topGrowth + Math.min(ofLogits, 1);
      term.add(zLoss * logSumExp ** 2);
      terms.scale[position]! += 2 * zLoss * itsScale ** 2 + INEXACT;
      logProbabilities.forEach((logProbability, c) => {
        const share = 2 * zLoss * factor * Math.exp(logProbability);
        grad.data[layout.index(position, c)]! += share * logSumExp;
        grad.scale[layout.index(position, c)]! +=
          Math.abs(share) * itsScale * exponentialGrowth(logProbability);
      });
    }
    terms.data[position] = term.value;
    terms.scale[position]! *= growth;
    for (let c = 0; c < classes; c++) {
      const index = layout.index(position, c);
      grad.data[index]! *= scaled.slopeAt(index);
      // The slope of a cap is accurate beside 1, and not beside itself.
      if (grad.scale[index]! > 0) grad.scale[index] = (grad.scale[index]! * growth) / temperature + INEXACT;
    }
  });
}
