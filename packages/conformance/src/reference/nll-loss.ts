import { arrayAt, type Call } from '../call.js';
import { classLoss } from './class-loss.js';
import type { Outcome } from './outcome.js';

export function nllLoss(call: Call): Outcome {
  const [input, target] = [arrayAt(call, 0), arrayAt(call, 1)];
  return classLoss(call, ({ layout, weights, reducer, terms, grad }, position) => {
    const label = target.data[position]!;
    const weight = weights[label]!;
    if (weight === 0) return;
    const index = layout.index(position, label);
    terms.data[position] = -weight * input.data[index]!;
    terms.scale[position] = Math.abs(terms.data[position]);
    grad.data[index] = -weight * reducer.gradientScale(position);
    grad.scale[index] = Math.abs(grad.data[index]);
  });
}
