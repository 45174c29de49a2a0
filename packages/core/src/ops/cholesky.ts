import type { Operand } from '../api/operand.js';
import { MATRIX_DTYPES } from '../dtype.js';
import { NOT_NEGATIVE, numberOption, readOptions } from '../options.js';
import type { OpCall } from '../runtime/op-call.js';
import { adjoint, lowerView } from '../views/matrix-view.js';
import type { Definitions } from './definition.js';
import {
  ADJOINT,
  type Blend,
  explainPivot,
  FACTOR_OPTIONS,
  type FactorOptions,
  type Matrix,
  MatrixBatch,
  type MatrixTensor,
} from './matrix.js';
import { checkShape, sharedDtype } from './operands.js';
import type { Given, OutOption } from './results.js';

export interface CholeskyOptions extends FactorOptions {
  /** Added to the diagonal. Default 0. */
  jitter?: number;
}

export interface CholeskyOps<H> {
  /** The triangular factor of each Hermitian positive definite matrix. */
  cholesky<const X extends Operand = Operand>(
    matrix: X,
    options?: Given<CholeskyOptions & OutOption>,
  ): MatrixTensor<H, Matrix<X>>;
  /** The Hermitian gradient of `cholesky`, from its `factor`. It checks nothing, and leaves `info` as it is. */
  choleskyBackward<const X extends Operand = Operand, const Y extends Operand = Operand>(
    gradOutput: Y,
    factor: X,
    options?: Given<CholeskyOptions & OutOption>,
  ): MatrixTensor<H, Matrix<X, Y>>;
}

const OPTIONS = ['jitter', ...FACTOR_OPTIONS];
const explainMatrix = explainPivot('matrix');

function forward<M>(call: OpCall<M>, a: unknown, givenOptions: unknown): unknown {
  const options = readOptions(call.op, givenOptions, OPTIONS);
  const source = call.take('matrix', a);
  const matrices = new MatrixBatch(call, source, sharedDtype(call, MATRIX_DTYPES, source), options);
  const { dtype, batch, n, upper } = matrices;
  const jitter = numberOption(call.op, 'jitter', options.jitter, 0, NOT_NEGATIVE);
  const matrix = call.input(source, dtype);
  const { tensor, memory: out } = call.output('out', options.out, source.shape, dtype);
  const info = matrices.info();
  if (matrices.isEmpty) return tensor;
  const fault = matrices.fault(explainMatrix);
  call.run('cholesky', { dtype, batch, n, upper, jitter, matrix, out, info, fault });
  return tensor;
}

const HALF_MIRRORED_LOWER: Blend = [
  [0.5, 0],
  [0.25, 0.25],
  [0, 0.5],
];
const HERMITIAN_PART: Blend = [
  [0.5, 0.5],
  [0.5, 0.5],
  [0.5, 0.5],
];

/** L⁻ᴴ S L⁻¹, where S is half the lower triangle of Lᴴ G, mirrored. */
function backward<M>(call: OpCall<M>, g: unknown, l: unknown, givenOptions: unknown): unknown {
  const options = readOptions(call.op, givenOptions, OPTIONS);
  const upstream = call.take('gradOutput', g);
  const source = call.take('factor', l);
  const matrices = new MatrixBatch(call, source, sharedDtype(call, MATRIX_DTYPES, source, upstream), options);
  const { dtype, batch, n, upper } = matrices;
  numberOption(call.op, 'jitter', options.jitter, 0, NOT_NEGATIVE);
  checkShape(call, upstream, source.shape, 'the shape of factor');
  const gradOutput = call.input(upstream, dtype);
  const factor = call.input(source, dtype);
  const { tensor, memory: out } = call.output('out', options.out, source.shape, dtype);
  if (matrices.isEmpty) return tensor;

  if (
    call.canFuse('choleskyBackward') &&
    call.runFused('choleskyBackward', {
      dtype,
      batch,
      n,
      upper,
      factor,
      gradOutput,
      out,
      info: null,
      fault: null,
    })
  )
    return tensor;
  const work = matrices.workspace();
  matrices.multiply({
    left: adjoint(lowerView(matrices, factor)),
    leftTriangle: 'upper',
    right: lowerView(matrices, gradOutput),
    rightTriangle: 'lower',
    depth: n,
    needed: 'lower',
    out: work,
  });
  matrices.blend(HALF_MIRRORED_LOWER, work, out);
  matrices.solve('adjoint', factor, n, out, out);
  matrices.blend(ADJOINT, out, work);
  matrices.solve('adjoint', factor, n, work, work);
  matrices.blend(HERMITIAN_PART, work, out);
  return tensor;
}

export const choleskyOps: Definitions<CholeskyOps<unknown>> = {
  cholesky: {
    dtypes: MATRIX_DTYPES,
    kernels: ['cholesky'],
    method: forward,
    derivative: { operands: [{ name: 'matrix', gradient: 'grad' }], optionNames: OPTIONS, takesOutput: true },
  },
  choleskyBackward: {
    dtypes: MATRIX_DTYPES,
    kernels: ['product', 'blend', 'choleskySolve'],
    method: backward,
  },
};
