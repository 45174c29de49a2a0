import type { Dtype } from '@loglik/core';
import lapackResiduals from '../../fixtures/lapack-residuals.json';
import { fromValues, zeros, type HostArray } from '../host-array.js';
import { MATRIX_DTYPES, isComplex, isDouble } from '../precision.js';
import { Random } from '../random.js';
import { addMatrix, readMatrix, readTriangle } from '../reference/matrix-batch.js';
import { Matrix, factorize } from '../reference/matrix.js';
import { arrayAt, type TestCall } from '../test-call.js';
import type { Case, Tier } from './case.js';

export const RESIDUAL_OPS = ['cholesky', 'choleskySolve', 'choleskyInverse'] as const;
type ResidualOp = (typeof RESIDUAL_OPS)[number];

/** How many times LAPACK's residual a backend's may be. */
const LAPACK_MULTIPLE = 10;

interface Problem {
  tier: Tier;
  dtype: Dtype;
  batch: number;
  n: number;
  condition: number;
  upper: boolean;
}

const SIZES: [tier: Tier, batch: number, n: number][] = [
  ['quick', 16, 6],
  ['default', 8, 16],
  ['default', 3, 32],
  ['default', 1, 72],
  ['full', 1, 150],
];

const PROBLEMS: Problem[] = SIZES.flatMap(([tier, batch, n], size) =>
  MATRIX_DTYPES.flatMap((dtype) =>
    (isDouble(dtype) ? [1e12, 1e6] : [1e5, 1e3])
      .slice(0, n < 50 ? 2 : 1)
      .map((condition, i) => ({ tier, dtype, batch, n, condition, upper: (size + i) % 2 === 1 })),
  ),
);

const titleOf = ({ dtype, batch, n, condition, upper }: Problem): string =>
  `residual ${dtype}[${batch},${n},${n}] condition=${condition.toExponential()} upper=${upper}`;

function stack(matrices: Matrix[], dtype: Dtype): HostArray {
  const array = zeros([matrices.length, matrices[0]!.rows, matrices[0]!.columns], dtype);
  matrices.forEach((matrix, b) => addMatrix(array, b, matrix));
  return fromValues(array.shape, dtype, array.data);
}

/** Eigenvalues spaced geometrically from 1 to 1 / `condition`, mixed by many random plane rotations. */
function illConditioned({ dtype, n, condition }: Problem, random: Random): Matrix {
  const root = Matrix.identity(n, isComplex(dtype));
  for (let i = 0; i < n; i++) root.re[i * n + i] = condition ** (-i / (n - 1) / 2);
  for (let turn = 0; turn < 12 * n; turn++) {
    const [i, j] = [turn % n, (turn + 1 + random.below(n - 1)) % n];
    const [angle, phase] = [random.uniform(0.4, 1.2), root.complex ? random.uniform(0, 2 * Math.PI) : 0];
    const [tangent, sine] = [Math.tan(angle / 2), Math.sin(angle)];
    // A rotation is three shears.
    root.addRow(i, -tangent * Math.cos(phase), -tangent * Math.sin(phase), root, j);
    root.addRow(j, sine * Math.cos(phase), -sine * Math.sin(phase), root, i);
    root.addRow(i, -tangent * Math.cos(phase), -tangent * Math.sin(phase), root, j);
  }
  return root.times(root.adjoint()).lower(0.5).plusAdjoint();
}

function problemCall(op: ResidualOp, problem: Problem): TestCall {
  const { dtype, batch, n, upper } = problem;
  const random = new Random(titleOf(problem));
  const matrices = Array.from({ length: batch }, () => illConditioned(problem, random));
  if (op === 'cholesky') return { operands: [stack(matrices, dtype)], options: { upper } };
  const lowers = matrices.map((matrix) => factorize(matrix.lower()) as Matrix);
  const factors = stack(upper ? lowers.map((factor) => factor.adjoint()) : lowers, dtype);
  if (op === 'choleskyInverse') return { operands: [factors], options: { upper } };
  // Right-hand sides in the range of A have small solutions, which a solve through the inverse gets wrong.
  const solutions = random.array([batch, n, 4], dtype, -1, 1);
  const rhs = stack(
    matrices.map((matrix, b) => matrix.times(readMatrix(solutions, b))),
    dtype,
  );
  return { operands: [rhs, factors], options: { upper } };
}

/** Measures a result's worst relative residual in the Frobenius norm: of LLᴴ = A, of AX = rhs, or of AX = I. */
export function residualOf(op: ResidualOp, call: TestCall): (values: ArrayLike<number>) => number {
  const [first, last] = [arrayAt(call, 0), arrayAt(call, call.operands.length - 1)];
  const square = (array: HostArray, b: number): Matrix => {
    const factor = readTriangle(array, b, call.options.upper);
    return factor.times(factor.adjoint());
  };
  const matrices = Array.from({ length: last.shape[0]! }, (_, b) =>
    op === 'cholesky' ? readMatrix(last, b) : square(last, b),
  );
  return (values) => {
    const result = { ...first, data: Float64Array.from(values) };
    const residuals = matrices.map((matrix, b) => {
      if (op === 'cholesky')
        return square(result, b).plus(matrix, -1).frobeniusNorm() / matrix.frobeniusNorm();
      const solution = readMatrix(result, b);
      const rhs =
        op === 'choleskySolve' ? readMatrix(first, b) : Matrix.identity(matrix.rows, matrix.complex);
      return (
        matrix.times(solution).plus(rhs, -1).frobeniusNorm() /
        (matrix.frobeniusNorm() * solution.frobeniusNorm())
      );
    });
    return Math.max(...residuals);
  };
}

/** Cases that are judged by their residual, beside LAPACK's on the same input. */
export function illConditionedCases(op: ResidualOp): Case[] {
  return PROBLEMS.map((problem) => ({
    title: titleOf(problem),
    dtype: problem.dtype,
    tier: problem.tier,
    size: problem.batch * problem.n ** 2,
    isOrdinary: false,
    build: () => problemCall(op, problem),
    judge(call) {
      const measure = residualOf(op, call);
      const lapack = (lapackResiduals as Record<string, number>)[`${op} ${titleOf(problem)}`]!;
      return ({ values }) => {
        const residual = measure(values);
        if (residual <= LAPACK_MULTIPLE * lapack) return undefined;
        return `has a residual of ${residual.toPrecision(3)}, over ${LAPACK_MULTIPLE} times LAPACK's ${lapack}`;
      };
    },
  }));
}
