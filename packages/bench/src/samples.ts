/** Of each result in turn, values from fixed places; `null` for one that is too large to read back. */
export type Samples = (number[] | null)[];

export const MAX_SAMPLED_SIZE = 2 ** 26;
const SAMPLE_COUNT = 256;
const PRIME_STEP = 2_654_435_761;

export function sample(values: ArrayLike<number>): number[] {
  return Array.from(
    { length: Math.min(SAMPLE_COUNT, values.length) },
    (_, i) => values[(i * PRIME_STEP) % values.length]!,
  );
}

/** Wide enough for a peer that sums millions of terms one by one, and far too narrow for a wrong formula. */
const TOLERANCE = { float16: 2e-2, bfloat16: 2e-2, float32: 2e-3, float64: 1e-9, complex128: 1e-9 };

/** Describes the first difference, if there is one. */
export function disagreement(
  ours: Samples,
  theirs: Samples,
  dtype: keyof typeof TOLERANCE,
): string | undefined {
  if (ours.length !== theirs.length) return `it gave ${theirs.length} results, not ${ours.length}`;
  for (const [result, expected] of ours.entries()) {
    const actual = theirs[result];
    if (!expected || !actual) continue;
    if (actual.length !== expected.length) return `result ${result} has another size`;
    const typical = expected.reduce((sum, value) => sum + Math.abs(value), 0) / expected.length;
    const i = expected.findIndex(
      (value, at) =>
        !(Math.abs((actual[at] ?? NaN) - value) <= TOLERANCE[dtype] * (Math.abs(value) + typical)),
    );
    if (i >= 0) return `result ${result} has ${actual[i]} where loglik has ${expected[i]}`;
  }
  return undefined;
}
