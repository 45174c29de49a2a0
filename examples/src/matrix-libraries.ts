// Takes matrices from ml-matrix, ndarray and numpy-ts through the Cholesky ops, and gives the results back.
import { createCpu } from '@loglik/cpu';
import { Matrix } from 'ml-matrix';
import ndarray from 'ndarray';
import * as np from 'numpy-ts';

const COVARIANCE = [
  [4, 2, -2],
  [2, 10, 2],
  [-2, 2, 6],
];

const k = await createCpu();

{
  // ml-matrix converts to and from nested arrays.
  const matrix = new Matrix(COVARIANCE);
  using factor = k.cholesky(matrix.to2DArray());
  using inverse = k.choleskyInverse(factor);
  const product = matrix.mmul(Matrix.from1DArray(3, 3, await inverse.read()));
  console.log(`ml-matrix, distance of A · A⁻¹ from the identity: ${product.sub(Matrix.eye(3)).norm()}`);
}

{
  // An ndarray is an operand as it is, with its strides and offset: here the corner of a matrix, transposed.
  const corner = ndarray(Float64Array.from(COVARIANCE.flat()), [3, 3]).lo(1, 1).transpose(1, 0);
  using result = k.cholesky(corner);
  const factor = ndarray(await result.read(), [...result.shape]);
  console.log(`ndarray, determinant of the corner: ${(factor.get(0, 0) * factor.get(1, 1)) ** 2}`);
}

{
  // A numpy-ts array is an operand too, but a slice does not show its offset: copy it first.
  const augmented = np.hstack([np.array(COVARIANCE), np.array([[2], [28], [20]])]);
  const [matrix, rhs] = [augmented.slice(':', ':3').copy(), augmented.slice(':', '3:').copy()];
  using factor = k.cholesky(matrix);
  using solution = k.choleskySolve(rhs, factor);
  console.log(
    `numpy-ts, solution: ${np
      .array(await solution.toArray())
      .flatten()
      .tolist()}`,
  );
}

k.dispose();
