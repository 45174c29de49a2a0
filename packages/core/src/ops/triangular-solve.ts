import type { Operand } from '../api/operand.js';
import { MATRIX_DTYPES } from '../dtype.js';
import { flagOption, readOptions } from '../options.js';
import type { OpCall } from '../runtime/op-call.js';
import { solveWith } from './cholesky-solve.js';
import type { Definitions } from './definition.js';
import { FACTOR_OPTIONS, type FactorOptions, type Matrix, type MatrixTensor } from './matrix.js';
import type { Given, OutOption } from './results.js';

export interface TriangularSolveOptions extends FactorOptions {
  /** Solves with the factor's conjugate transpose. */
  transpose?: boolean;
}

export interface TriangularSolveOps<H> {
  /** factor⁻¹ · rhs, for `rhs` of `[..., n, k]`. Batch axes broadcast. */
  triangularSolve<const X extends Operand = Operand, const Y extends Operand = Operand>(
    rhs: Y,
    factor: X,
    options?: Given<TriangularSolveOptions & OutOption>,
  ): MatrixTensor<H, Matrix<X, Y>>;
}

const OPTIONS = ['transpose', ...FACTOR_OPTIONS];

function forward<M>(call: OpCall<M>, rhs: unknown, factor: unknown, givenOptions: unknown): unknown {
  const options = readOptions(call.op, givenOptions, OPTIONS);
  // An upper factor is the adjoint of L.
  const isLower =
    flagOption(call.op, 'transpose', options.transpose) === flagOption(call.op, 'upper', options.upper);
  return solveWith(isLower ? 'forward' : 'adjoint', call, rhs, factor, options);
}

export const triangularSolveOps: Definitions<TriangularSolveOps<unknown>> = {
  triangularSolve: { dtypes: MATRIX_DTYPES, kernels: ['choleskySolve', 'stridedSum'], method: forward },
};
