/** A small dense float64 matrix. A real one keeps `im` at 0 and spends no time on it. */
export class Matrix {
  readonly re: Float64Array;
  readonly im: Float64Array;

  constructor(
    readonly rows: number,
    readonly columns: number,
    readonly complex: boolean,
  ) {
    this.re = new Float64Array(rows * columns);
    this.im = new Float64Array(rows * columns);
  }

  static identity(n: number, complex: boolean): Matrix {
    const identity = new Matrix(n, n, complex);
    for (let i = 0; i < n; i++) identity.re[i * n + i] = 1;
    return identity;
  }

  /** Row `row` += (re + i·im) · row `from` of `source`. */
  addRow(row: number, re: number, im: number, source: Matrix, from: number): void {
    if (re === 0 && im === 0) return;
    const { columns, re: toRe, im: toIm } = this;
    const { re: sourceRe, im: sourceIm } = source;
    const to = row * columns;
    const start = from * columns;
    if (!this.complex) {
      for (let j = 0; j < columns; j++) toRe[to + j]! += re * sourceRe[start + j]!;
      return;
    }
    for (let j = 0; j < columns; j++) {
      toRe[to + j]! += re * sourceRe[start + j]! - im * sourceIm[start + j]!;
      toIm[to + j]! += re * sourceIm[start + j]! + im * sourceRe[start + j]!;
    }
  }

  divideRow(row: number, re: number, im: number): void {
    // The square of the modulus can leave the range.
    const modulus = Math.hypot(re, im);
    const [cosine, sine] = [re / modulus, im / modulus];
    for (let at = row * this.columns; at < (row + 1) * this.columns; at++) {
      const a = this.re[at]!;
      const b = this.im[at]!;
      this.re[at] = im === 0 ? a / re : (a * cosine + b * sine) / modulus;
      this.im[at] = im === 0 ? b / re : (b * cosine - a * sine) / modulus;
    }
  }

  adjoint(): Matrix {
    const result = new Matrix(this.columns, this.rows, this.complex);
    for (let i = 0; i < this.rows; i++) {
      for (let j = 0; j < this.columns; j++) {
        result.re[j * this.rows + i] = this.re[i * this.columns + j]!;
        result.im[j * this.rows + i] = -this.im[i * this.columns + j]!;
      }
    }
    return result;
  }

  times(right: Matrix): Matrix {
    const product = new Matrix(this.rows, right.columns, this.complex);
    for (let i = 0, at = 0; i < this.rows; i++) {
      for (let k = 0; k < this.columns; k++, at++) product.addRow(i, this.re[at]!, this.im[at]!, right, k);
    }
    return product;
  }

  plus(other: Matrix, factor = 1): Matrix {
    const result = this.scaled(1);
    for (let i = 0; i < this.rows; i++) result.addRow(i, factor, 0, other, i);
    return result;
  }

  scaled(factor: number): Matrix {
    const result = new Matrix(this.rows, this.columns, this.complex);
    for (let i = 0; i < this.rows; i++) result.addRow(i, factor, 0, this, i);
    return result;
  }

  /** The lower triangle, with its diagonal times `diagonal`. Nothing above it is read. */
  lower(diagonal = 1): Matrix {
    const result = new Matrix(this.rows, this.columns, this.complex);
    for (let i = 0; i < this.rows; i++) {
      for (let j = 0, at = i * this.columns; j <= i; j++, at++) {
        result.re[at] = this.re[at]! * (i === j ? diagonal : 1);
        result.im[at] = this.im[at]! * (i === j ? diagonal : 1);
      }
    }
    return result;
  }

  plusAdjoint(): Matrix {
    return this.plus(this.adjoint());
  }

  largestPart(): number {
    let largest = 0;
    for (let at = 0; at < this.re.length; at++) {
      largest = Math.max(largest, Math.abs(this.re[at]!), Math.abs(this.im[at]!));
    }
    return largest;
  }

  frobeniusNorm(): number {
    return Math.sqrt(this.re.reduce((total, re, at) => total + re * re + this.im[at]! ** 2, 0));
  }
}

/** The lower factor of a matrix given by its lower triangle, or the 1-based place of the first bad pivot. */
export function factorize(triangle: Matrix, jitter = 0): Matrix | number {
  // Elimination by rows leaves U in the upper triangle, and never reads the lower one.
  const u = triangle.adjoint();
  const n = u.rows;
  for (let k = 0; k < n; k++) {
    const pivot = u.re[k * n + k]! + jitter;
    if (!(pivot > 0 && pivot < Infinity)) return k + 1;
    u.re[k * n + k] = pivot;
    u.im[k * n + k] = 0;
    u.divideRow(k, Math.sqrt(pivot), 0);
    for (let i = k + 1; i < n; i++) u.addRow(i, -u.re[k * n + i]!, u.im[k * n + i]!, u, k);
  }
  return u.adjoint().lower();
}

/** L⁻¹ · rhs for a lower triangular L. */
export function solveForward(factor: Matrix, rhs: Matrix): Matrix {
  const x = rhs.scaled(1);
  const n = factor.rows;
  for (let i = 0; i < n; i++) {
    for (let k = 0; k < i; k++) x.addRow(i, -factor.re[i * n + k]!, -factor.im[i * n + k]!, x, k);
    x.divideRow(i, factor.re[i * n + i]!, factor.im[i * n + i]!);
  }
  return x;
}

/** L⁻ᴴ · rhs for a lower triangular L. */
export function solveAdjoint(factor: Matrix, rhs: Matrix): Matrix {
  const x = rhs.scaled(1);
  const n = factor.rows;
  for (let i = n - 1; i >= 0; i--) {
    for (let k = i + 1; k < n; k++) x.addRow(i, -factor.re[k * n + i]!, factor.im[k * n + i]!, x, k);
    x.divideRow(i, factor.re[i * n + i]!, -factor.im[i * n + i]!);
  }
  return x;
}

/** (LLᴴ)⁻¹ · rhs. */
export function solve(factor: Matrix, rhs: Matrix): Matrix {
  return solveAdjoint(factor, solveForward(factor, rhs));
}

/** (LLᴴ)⁻¹. */
export function invert(factor: Matrix): Matrix {
  return solve(factor, Matrix.identity(factor.rows, factor.complex));
}
