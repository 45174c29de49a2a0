// ml-matrix has float64 matrices and no batches, so an array here is a list of matrices.
import { CholeskyDecomposition, Matrix } from 'ml-matrix';
import type { Forms, OpenPeer, Peer } from './peer.js';

/** Its solver belongs to a decomposition, and no constructor takes a factor that is already made. */
function solve(factor: Matrix, rhs: Matrix): Matrix {
  const decomposition = Object.assign(Object.create(CholeskyDecomposition.prototype), {
    L: factor,
    positiveDefinite: true,
  }) as CholeskyDecomposition;
  return decomposition.solve(rhs);
}

const peer: Peer<Matrix[]> = {
  forms({ op, dtype }): Forms<Matrix[]> {
    if (dtype !== 'float64') return {};
    switch (op) {
      case 'cholesky':
        return {
          'built in': (matrices) => [
            matrices.map((matrix) => new CholeskyDecomposition(matrix).lowerTriangularMatrix),
          ],
        };
      case 'choleskyInverse':
        return { solve: (factors) => [factors.map((factor) => solve(factor, Matrix.eye(factor.rows)))] };
      case 'choleskySolve':
        return { solve: (rhs, factors) => [factors.map((factor, i) => solve(factor, rhs[i]!))] };
      default:
        return {};
    }
  },
  upload(data, shape) {
    const [rows, columns] = shape.slice(-2) as [number, number];
    const size = rows * columns;
    return Array.from({ length: data.length / size }, (_, i) =>
      Matrix.from1DArray(rows, columns, data.subarray(i * size, (i + 1) * size)),
    );
  },
  read: async (matrices) => matrices.flatMap((matrix) => matrix.to1DArray()),
  dispose() {},
};

export const open: OpenPeer = async () => peer;
