import type { Operand } from '../api/operand.js';
import { MATRIX_DTYPES } from '../dtype.js';
import { readOptions } from '../options.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Definitions } from './definition.js';
import {
  ADJOINT,
  type Blend,
  explainDiagonal,
  FACTOR_OPTIONS,
  type FactorOptions,
  type Matrix,
  MatrixBatch,
  type MatrixTensor,
  NEGATED_LOWER,
} from './matrix.js';
import { checkShape, sharedDtype } from './operands.js';
import type { Given, OutOption } from './results.js';

export interface CholeskyInverseOps<H> {
  /** A⁻¹ from the factor of A, exactly Hermitian. */
  choleskyInverse<const X extends Operand = Operand>(
    factor: X,
    options?: Given<FactorOptions & OutOption>,
  ): MatrixTensor<H, Matrix<X>>;
  /** The gradient of `choleskyInverse`. It is 0 in the unused triangle. */
  choleskyInverseBackward<const X extends Operand = Operand, const Y extends Operand = Operand>(
    gradOutput: Y,
    factor: X,
    options?: Given<FactorOptions & OutOption>,
  ): MatrixTensor<H, Matrix<X, Y>>;
}

function forward<M>(call: OpCall<M>, l: unknown, givenOptions: unknown): unknown {
  const options = readOptions(call.op, givenOptions, FACTOR_OPTIONS);
  const source = call.take('factor', l);
  const matrices = new MatrixBatch(call, source, sharedDtype(call, MATRIX_DTYPES, source), options);
  const { dtype, batch, n, upper } = matrices;
  const factor = call.input(source, dtype);
  const { tensor, memory: out } = call.output('out', options.out, source.shape, dtype);
  const info = matrices.info();
  if (matrices.isEmpty) return tensor;
  call.run('choleskyInverse', {
    dtype,
    batch,
    n,
    upper,
    factor,
    out,
    info,
    fault: matrices.fault(explainDiagonal),
  });
  return tensor;
}

const PLUS_ADJOINT: Blend = [
  [1, 1],
  [1, 1],
  [1, 1],
];
const NEGATED_ADJOINT_OF_LOWER: Blend = [
  [0, 0],
  [0, -1],
  [0, -1],
];

/** The lower triangle of -A⁻¹ (G + Gᴴ) L⁻ᴴ. */
function backward<M>(call: OpCall<M>, g: unknown, l: unknown, givenOptions: unknown): unknown {
  const options = readOptions(call.op, givenOptions, FACTOR_OPTIONS);
  const upstream = call.take('gradOutput', g);
  const source = call.take('factor', l);
  const matrices = new MatrixBatch(call, source, sharedDtype(call, MATRIX_DTYPES, source, upstream), options);
  const { dtype, batch, n, upper } = matrices;
  checkShape(call, upstream, source.shape, 'the shape of factor');
  const gradOutput = call.input(upstream, dtype);
  const factor = call.input(source, dtype);
  const { tensor, memory: out } = call.output('out', options.out, source.shape, dtype);
  const info = matrices.info() ?? call.scratch(4 * batch);
  if (matrices.isEmpty) return tensor;
  const isFused =
    call.canFuse('choleskyInverseBackward') &&
    call.runFused(
      'choleskyInverseBackward',
      matrices.plan(info, explainDiagonal, { factor, gradOutput, out }),
    );
  if (isFused) return tensor;
  const work = matrices.workspace();
  matrices.blend(PLUS_ADJOINT, gradOutput, out);
  matrices.solve('forward', factor, n, out, out, info, matrices.fault(explainDiagonal));
  matrices.blend(ADJOINT, out, work);
  matrices.solve('both', factor, n, work, work);
  matrices.blend(upper ? NEGATED_ADJOINT_OF_LOWER : NEGATED_LOWER, work, out, info);
  return tensor;
}

export const choleskyInverseOps: Definitions<CholeskyInverseOps<unknown>> = {
  choleskyInverse: {
    dtypes: MATRIX_DTYPES,
    kernels: ['choleskyInverse'],
    method: forward,
    derivative: { operands: [{ name: 'factor', gradient: 'grad' }], optionNames: FACTOR_OPTIONS },
  },
  choleskyInverseBackward: { dtypes: MATRIX_DTYPES, kernels: ['blend', 'choleskySolve'], method: backward },
};
