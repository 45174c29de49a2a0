import { invalidArgument } from '@loglik/core/backend';
import * as tf from '@tensorflow/tfjs-core';
import type { FitLoss, FitLosses, TfjsFunctions } from './types.js';

type Loss = (input: tf.Tensor, target: tf.Tensor, options: object) => tf.Tensor;

const NAMES = ['crossEntropy', 'focalLoss', 'binaryCrossEntropy', 'poissonNllLoss', 'klDivergence'] as const;

function fitLoss(functions: TfjsFunctions, name: keyof FitLosses, options: object = {}): FitLoss {
  if (options instanceof tf.Tensor)
    throw invalidArgument(name, `call it to make the loss, as in { loss: losses.${name}() }`);
  for (const option of ['reduction', 'normalizer', 'emptyMean'])
    if (option in options)
      throw invalidArgument(name, `${option} is not an option here, since model.fit takes the mean`);
  return (targets, outputs) =>
    tf.tidy(() => {
      const terms = (functions[name] as Loss)(outputs, targets, { ...options, reduction: 'none' });
      return terms.rank > 1 ? tf.mean(tf.reshape(terms, [terms.shape[0]!, -1]), 1) : terms;
    });
}

export function fitLosses(functions: TfjsFunctions): FitLosses {
  const makers = NAMES.map((name) => [name, (options?: object) => fitLoss(functions, name, options)]);
  return Object.fromEntries(makers) as FitLosses;
}
