export function dot(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i]! * b[i]!;
  return sum;
}

export function squaredDistance(a: number[], b: number[]): number {
  return a.reduce((sum, value, i) => sum + (value - b[i]!) ** 2, 0);
}

/** Views of a flat row-major matrix, one a row. */
export function rowsOf<A extends Float32Array | Float64Array>(matrix: A, columns: number): A[] {
  return Array.from(
    { length: matrix.length / columns },
    (_, row) => matrix.subarray(row * columns, (row + 1) * columns) as A,
  );
}
