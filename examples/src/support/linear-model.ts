// The model's side of a linear classifier, standing in for a framework's. `matmul` or `linearCrossEntropy` would be faster.
import { CLASSES, FEATURES } from './digits.js';
import { dot, rowsOf } from './vectors.js';

/** `[CLASSES, FEATURES]`. */
export const zeroWeights = (): Float64Array => new Float64Array(CLASSES * FEATURES);

export function logitsOf(
  weights: Float64Array,
  features: number[][],
): { data: Float64Array; shape: number[] } {
  const classes = rowsOf(weights, FEATURES);
  const data = new Float64Array(features.length * CLASSES);
  for (let i = 0; i < data.length; i++)
    data[i] = dot(classes[i % CLASSES]!, features[Math.floor(i / CLASSES)]!);
  return { data, shape: [features.length, CLASSES] };
}

/** Takes a gradient of the logits back to the weights. */
export function weightGradient(gradLogits: ArrayLike<number>, features: number[][]): Float64Array {
  const gradient = zeroWeights();
  features.forEach((row, r) => {
    for (let c = 0; c < CLASSES; c++) {
      const scale = gradLogits[r * CLASSES + c]!;
      for (let f = 0; f < FEATURES; f++) gradient[c * FEATURES + f]! += scale * row[f]!;
    }
  });
  return gradient;
}
