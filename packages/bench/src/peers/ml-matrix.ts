// ml-matrix has float64 matrices and no batches, so an array here is a list of matrices.
import { CholeskyDecomposition, Matrix, inverse, solve as solveSquare } from 'ml-matrix';
import type { MatrixAlgebra, Peer } from './peer.js';

/** Its solver belongs to a decomposition, and no constructor takes a factor that is already made. */
function solve(factor: Matrix, rhs: Matrix): Matrix {
  const decomposition = Object.assign(Object.create(CholeskyDecomposition.prototype), {
    L: factor,
    positiveDefinite: true,
  }) as CholeskyDecomposition;
  return decomposition.solve(rhs);
}

function lower(matrix: Matrix, diagonalScale: number): Matrix {
  const result = Matrix.zeros(matrix.rows, matrix.columns);
  for (let row = 0; row < matrix.rows; row++) {
    for (let column = 0; column < row; column++) result.set(row, column, matrix.get(row, column));
    result.set(row, row, diagonalScale * matrix.get(row, row));
  }
  return result;
}

const sumAsArray = (terms: number[]): Matrix[] => [new Matrix([[terms.reduce((a, b) => a + b, 0)]])];

const rowsOf = (matrices: Matrix[]): number[][] => matrices.flatMap((matrix) => matrix.to2DArray());
const logDiagonalSum = (matrix: Matrix): number =>
  matrix.diag().reduce((sum, value) => sum + Math.log(value), 0);

export const algebra: MatrixAlgebra<Matrix[]> = {
  add: (a, b) => a.map((matrix, i) => Matrix.add(matrix, b[i]!)),
  scaled: (a, scale) => a.map((matrix) => Matrix.mul(matrix, scale)),
  product: (a, b) => a.map((matrix, i) => matrix.mmul(b[i]!)),
  transposed: (a) => a.map((matrix) => matrix.transpose()),
  lower: (a, diagonalScale = 1) => a.map((matrix) => lower(matrix, diagonalScale)),
  identityLike: (a) => a.map((matrix) => Matrix.eye(matrix.rows)),
  columns: (vectors) => rowsOf(vectors).map((row) => Matrix.columnVector(row)),
  stacked: (a) => a,
  centred: ([rows], means) => rowsOf(means).map((mean) => rows!.clone().subRowVector(mean)),
  scaledRows: (a, weights) => rowsOf(weights).map((each, i) => a[i]!.clone().mulColumnVector(each)),
  rowSquares: (a) => [new Matrix(a.map((matrix) => Matrix.mul(matrix, matrix).sum('row')))],
  logDiagonalSums: (a) => [Matrix.rowVector(a.map(logDiagonalSum))],
  total: (a) => sumAsArray(a.map((matrix) => matrix.sum())),
  logDiagonalTotal: (a) => sumAsArray(a.map(logDiagonalSum)),
  cholesky: (a) => a.map((matrix) => new CholeskyDecomposition(matrix).lowerTriangularMatrix),
  invertFactor: (factors) => factors.map((factor) => inverse(factor)),
  solve: (factors, rhs) => factors.map((factor, i) => solve(factor, rhs[i]!)),
  solveLower: (factors, rhs) => factors.map((factor, i) => solveSquare(factor, rhs[i]!)),
  solveAdjoint: (factors, rhs) => algebra.solve(factors, algebra.product(factors, rhs)),
};

export const peer: Peer<Matrix[]> = {
  dtypes: ['float64'],
  upload(data, shape) {
    const [rows, columns] = [shape.at(-2) ?? 1, shape.at(-1) ?? 1];
    const size = rows * columns;
    return Array.from({ length: data.length / size }, (_, i) =>
      Matrix.from1DArray(rows, columns, data.subarray(i * size, (i + 1) * size)),
    );
  },
  read: async (matrices) => matrices.flatMap((matrix) => matrix.to1DArray()),
  dispose() {},
};
