import { describe, invalidArgument } from '@loglik/core/backend';
import type { Classes } from '../data/labels.js';
import { isList } from '../data/numbers.js';
import { POSITIVE, requiredNumber } from '../fit/options.js';

export const OP = 'fitClassifier';

/** `'balanced'`, one for each of the sorted classes, or by label, where a label that is left out has 1. */
export type ClassWeights =
  'balanced' | ArrayLike<number> | Readonly<Record<string, number>> | ReadonlyMap<unknown, number>;

export function classCounts({ classes, indices }: Classes): Float64Array {
  const counts = new Float64Array(classes.length);
  for (let i = 0; i < indices.length; i++) counts[indices[i]!]!++;
  return counts;
}

export function readClassWeights(given: unknown, labels: Classes): Float64Array {
  const { classes, indices } = labels;
  const weights = new Float64Array(classes.length).fill(1);
  if (given == null) return weights;
  if (given === 'balanced')
    return classCounts(labels).map((count) => indices.length / classes.length / count);
  if (typeof given !== 'object')
    throw invalidArgument(
      OP,
      `classWeights must be 'balanced', an array or an object by label, got ${describe(given)}`,
    );
  if (isList(given)) {
    if (given.length !== classes.length)
      throw invalidArgument(
        OP,
        `classWeights has ${given.length} values, and labels has ${classes.length} classes`,
      );
    return weights.map((_, c) => requiredNumber(OP, `classWeights[${c}]`, given[c], POSITIVE));
  }
  const names = classes.map(String);
  for (const [label, weight] of given instanceof Map
    ? (given as Map<unknown, unknown>)
    : Object.entries(given)) {
    const place = names.indexOf(String(label));
    if (place < 0)
      throw invalidArgument(OP, `classWeights has ${describe(label)}, which is not among the labels`);
    weights[place] = requiredNumber(OP, `classWeights[${describe(label)}]`, weight, POSITIVE);
  }
  return weights;
}
