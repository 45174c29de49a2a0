/**
 * The weights on earlier values that differencing takes from each one, the latest first: `[1]` for one difference,
 * and `[2, -1]` for two.
 */
export function differencingWeights(plain: number, seasonal: number, period: number): number[] {
  let polynomial = [1];
  for (const lag of [...Array<number>(plain).fill(1), ...Array<number>(seasonal).fill(period)]) {
    const before = polynomial;
    polynomial = Array.from(
      { length: before.length + lag },
      (_, i) => (before[i] ?? 0) - (before[i - lag] ?? 0),
    );
  }
  return polynomial.slice(1).map((weight) => 0 - weight);
}

/** It is shorter by as many as there are weights. */
export function difference(values: Float64Array, weights: readonly number[]): Float64Array {
  const lags = weights.length;
  if (lags === 0) return values.slice();
  const out = new Float64Array(Math.max(0, values.length - lags));
  // The weights sum to 1, so each can act on a difference, in which a large offset costs nothing.
  weights.forEach((weight, i) => {
    if (weight === 0) return;
    for (let t = 0; t < out.length; t++) out[t]! += weight * (values[t + lags]! - values[t + lags - 1 - i]!);
  });
  return out;
}

/** The series that starts with `zeros` zeros, and whose differences are then all 1. */
export function unitDrift(weights: readonly number[], length: number, zeros: number): Float64Array {
  const out = new Float64Array(length);
  for (let t = zeros; t < length; t++) {
    let value = 1;
    for (let i = 0; i < weights.length && i < t; i++) value += weights[i]! * out[t - 1 - i]!;
    out[t] = value;
  }
  return out;
}
