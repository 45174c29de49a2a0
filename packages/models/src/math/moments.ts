export interface Moments {
  readonly count: number;
  readonly mean: number;
  /** The root mean square about the mean. Exactly 0 for a constant. */
  readonly spread: number;
}

/** The root mean square of the values that are not NaN, about `centre`. The squares never leave the range. */
export function rootMeanSquare(values: ArrayLike<number>, centre: number = 0): number {
  let largest = 0;
  for (let i = 0; i < values.length; i++) {
    const size = Math.abs(values[i]! - centre);
    if (size > largest) largest = size;
  }
  if (largest === 0) return 0;
  let sum = 0;
  let count = 0;
  for (let i = 0; i < values.length; i++) {
    const scaled = (values[i]! - centre) / largest;
    if (Number.isNaN(scaled)) continue;
    sum += scaled * scaled;
    count++;
  }
  return largest * Math.sqrt(sum / count);
}

/** Of the values that are not NaN. */
export function momentsOf(values: ArrayLike<number>): Moments {
  let first = 0;
  let sum = 0;
  let count = 0;
  for (let i = 0; i < values.length; i++) {
    const value = values[i]!;
    if (Number.isNaN(value)) continue;
    if (count++ === 0) first = value;
    sum += value - first;
  }
  const mean = count > 0 ? first + sum / count : 0;
  return { count, mean, spread: rootMeanSquare(values, mean) };
}
