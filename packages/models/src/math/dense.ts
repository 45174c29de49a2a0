// Small dense algebra on the host. It is float64 on every backend, which the device's ops are not.

export function dot(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i]! * b[i]!;
  return sum;
}

export function addScaled(into: Float64Array, scale: number, values: ArrayLike<number>): void {
  for (let i = 0; i < into.length; i++) into[i]! += scale * values[i]!;
}

export function largestMagnitude(values: ArrayLike<number>): number {
  let largest = 0;
  for (let i = 0; i < values.length; i++) largest = Math.max(largest, Math.abs(values[i]!));
  return largest;
}

/** A row-major matrix times a vector. */
export function apply(matrix: ArrayLike<number>, vector: ArrayLike<number>, rows: number): Float64Array {
  const columns = vector.length;
  const out = new Float64Array(rows);
  for (let i = 0; i < rows; i++) {
    let sum = 0;
    for (let j = 0; j < columns; j++) sum += matrix[i * columns + j]! * vector[j]!;
    out[i] = sum;
  }
  return out;
}

/** A vector times a row-major matrix. */
export function applyTransposed(
  matrix: ArrayLike<number>,
  vector: ArrayLike<number>,
  columns: number,
): Float64Array {
  const out = new Float64Array(columns);
  for (let i = 0; i < vector.length; i++) {
    const factor = vector[i]!;
    if (factor !== 0) for (let j = 0; j < columns; j++) out[j]! += factor * matrix[i * columns + j]!;
  }
  return out;
}

export interface Factor {
  readonly n: number;
  /** Row-major, in the lower triangle. */
  readonly lower: Float64Array;
  /** The least share of a diagonal entry that earlier columns leave unexplained. 0 if it failed. */
  readonly independence: number;
}

/** Cholesky's factor of the first `n` rows and columns. */
export function factorise(matrix: ArrayLike<number>, n: number, stride: number = n): Factor {
  const lower = new Float64Array(n * n);
  let independence = 1;
  for (let i = 0; i < n; i++) {
    for (let j = 0; j <= i; j++) {
      let rest = matrix[i * stride + j]!;
      for (let c = 0; c < j; c++) rest -= lower[i * n + c]! * lower[j * n + c]!;
      if (j < i) lower[i * n + j] = rest / lower[j * n + j]!;
      else if (rest > 0 && rest < Infinity) {
        lower[i * n + i] = Math.sqrt(rest);
        independence = Math.min(independence, rest / matrix[i * stride + i]!);
      } else return { n, lower, independence: 0 };
    }
  }
  return { n, lower, independence };
}

/** L⁻¹ · vector. */
function whiten({ n, lower }: Factor, vector: ArrayLike<number>): Float64Array {
  const x = new Float64Array(n);
  for (let i = 0; i < n; i++) {
    let rest = vector[i]!;
    for (let j = 0; j < i; j++) rest -= lower[i * n + j]! * x[j]!;
    x[i] = rest / lower[i * n + i]!;
  }
  return x;
}

/** A⁻¹ · vector. */
export function solve(factor: Factor, vector: ArrayLike<number>): Float64Array {
  const { n, lower } = factor;
  const x = whiten(factor, vector);
  for (let i = n - 1; i >= 0; i--) {
    const solved = (x[i]! /= lower[i * n + i]!);
    for (let j = 0; j < i; j++) x[j]! -= lower[i * n + j]! * solved;
  }
  return x;
}

/** The standard error of `row` · θ, where the factor is that of θ's information matrix. */
export function standardError(information: Factor, row: ArrayLike<number>): number {
  const whitened = whiten(information, row);
  return Math.sqrt(dot(whitened, whitened));
}

/** Gaussian elimination with row exchanges. It overwrites both, and leaves the solution in `vector`. */
export function solveInPlace(matrix: number[], vector: number[]): void {
  const n = vector.length;
  function exchange(values: number[], a: number, b: number): void {
    const held = values[a]!;
    values[a] = values[b]!;
    values[b] = held;
  }
  for (let c = 0; c < n; c++) {
    let pivot = c;
    for (let i = c + 1; i < n; i++)
      if (Math.abs(matrix[i * n + c]!) > Math.abs(matrix[pivot * n + c]!)) pivot = i;
    exchange(vector, c, pivot);
    for (let j = c; j < n; j++) exchange(matrix, c * n + j, pivot * n + j);
    for (let i = c + 1; i < n; i++) {
      const share = matrix[i * n + c]! / matrix[c * n + c]!;
      if (share === 0) continue;
      for (let j = c + 1; j < n; j++) matrix[i * n + j]! -= share * matrix[c * n + j]!;
      vector[i]! -= share * vector[c]!;
    }
  }
  for (let i = n - 1; i >= 0; i--) {
    for (let j = i + 1; j < n; j++) vector[i]! -= matrix[i * n + j]! * vector[j]!;
    vector[i]! /= matrix[i * n + i]!;
  }
}
