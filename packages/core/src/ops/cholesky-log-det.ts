import type { Operand } from '../api/operand.js';
import { MATRIX_DTYPES, type MatrixDtype } from '../dtype.js';
import { readOptions } from '../options.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Definitions } from './definition.js';
import { explainDiagonal, FACTOR_OPTIONS, type FactorOptions, type Matrix, MatrixBatch } from './matrix.js';
import { checkEmptyRows, sharedDtype } from './operands.js';
import { fill } from './primitives.js';
import type { Given, OutOption, RealTensor } from './results.js';

const REAL_PART = {
  float32: 'float32',
  float64: 'float64',
  complex64: 'float32',
  complex128: 'float64',
} as const satisfies Record<MatrixDtype, string>;

export interface CholeskyLogDetOps<H> {
  /** ln det A from the factor of A. It is real, and has the batch's shape. */
  choleskyLogDet<const X extends Operand = Operand>(
    factor: X,
    options?: Given<FactorOptions & OutOption>,
  ): RealTensor<H, (typeof REAL_PART)[Matrix<X>]>;
}

function forward<M>(call: OpCall<M>, l: unknown, givenOptions: unknown): unknown {
  const options = readOptions(call.op, givenOptions, FACTOR_OPTIONS);
  const source = call.take('factor', l);
  const matrices = new MatrixBatch(call, source, sharedDtype(call, MATRIX_DTYPES, source), options);
  const { dtype, batch } = matrices;
  const shape = source.shape.slice(0, -2);
  checkEmptyRows(call, source, shape);
  const factor = call.input(source, dtype);
  const { tensor, memory: out } = call.output('out', options.out, shape, REAL_PART[dtype]);
  const info = matrices.info();
  if (matrices.isEmpty) fill(call, REAL_PART[dtype], batch, 0, out);
  else call.run('choleskyLogDet', matrices.plan(info, explainDiagonal, { factor, out }));
  return tensor;
}

export const choleskyLogDetOps: Definitions<CholeskyLogDetOps<unknown>> = {
  choleskyLogDet: { dtypes: MATRIX_DTYPES, kernels: ['choleskyLogDet'], method: forward },
};
