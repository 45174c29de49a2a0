import type { Operand } from '../api/operand.js';
import { MATRIX_DTYPES } from '../dtype.js';
import { NOT_NEGATIVE, numberOption, readOptions } from '../options.js';
import type { Call } from '../runtime/call.js';
import type { Definitions } from './definition.js';
import type { OutOption } from './loss.js';
import {
  ADJOINT,
  type Blend,
  explainPivot,
  FACTOR_OPTIONS,
  type FactorOptions,
  MatrixBatch,
  type MatrixPlan,
  type MatrixTensor,
  operand,
} from './matrix.js';
import { checkShape, sharedDtype } from './operands.js';

export interface CholeskyPlan<M> extends MatrixPlan<M> {
  matrix: M;
  jitter: number;
  out: M;
}

export interface CholeskyOptions extends FactorOptions {
  /** Added to the diagonal. Default 0. */
  jitter?: number;
}

export interface CholeskyOps<H> {
  /** The triangular factor of each Hermitian positive definite matrix. */
  cholesky(matrix: Operand, options?: CholeskyOptions & OutOption): MatrixTensor<H>;
  /** The Hermitian gradient of `cholesky`, from its `factor`. It checks nothing, and leaves `info` as it is. */
  choleskyBackward(
    gradOutput: Operand,
    factor: Operand,
    options?: CholeskyOptions & OutOption,
  ): MatrixTensor<H>;
}

const OPTIONS = ['jitter', ...FACTOR_OPTIONS];

function forward<M>(call: Call<M>, a: unknown, givenOptions: unknown): unknown {
  const options = readOptions(call.op, givenOptions, OPTIONS);
  const source = call.take('matrix', a);
  const matrices = new MatrixBatch(call, source, sharedDtype(call, MATRIX_DTYPES, source), options);
  const { dtype, batch, n, upper } = matrices;
  const jitter = numberOption(call.op, 'jitter', options.jitter, 0, NOT_NEGATIVE);
  const matrix = call.input(source, dtype);
  const { tensor, memory: out } = call.output('out', options.out, source.shape, dtype);
  const info = matrices.info();
  if (matrices.isEmpty) return tensor;
  const fault = matrices.fault(explainPivot('matrix'));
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
function backward<M>(call: Call<M>, g: unknown, l: unknown, givenOptions: unknown): unknown {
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
    call.fused?.choleskyBackward({ dtype, batch, n, upper, factor, gradOutput, out, info: null, fault: null })
  )
    return tensor;
  const work = matrices.workspace();
  const triangle = upper ? 'upper' : 'lower';
  matrices.multiply(
    operand(factor, !upper, triangle),
    operand(gradOutput, upper, triangle),
    n,
    'lower',
    work,
  );
  matrices.blend(HALF_MIRRORED_LOWER, work, out);
  matrices.solve('adjoint', factor, n, out, out);
  matrices.blend(ADJOINT, out, work);
  matrices.solve('adjoint', factor, n, work, work);
  matrices.blend(HERMITIAN_PART, work, out);
  return tensor;
}

export const choleskyOps: Definitions<CholeskyOps<unknown>> = {
  cholesky: { dtypes: MATRIX_DTYPES, kernels: ['cholesky'], method: forward },
  choleskyBackward: {
    dtypes: MATRIX_DTYPES,
    kernels: ['matmul', 'blend', 'choleskySolve'],
    method: backward,
  },
};
