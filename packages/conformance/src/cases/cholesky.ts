import { arrayAt, type Call } from '../call.js';
import { sizeOf } from '../host-array.js';
import { MATRIX_DTYPES, isComplex } from '../precision.js';
import type { Random } from '../random.js';
import { Table, type Case } from './case.js';
import { illConditionedCases } from './ill-conditioned.js';
import {
  COMPOSED_SWEEP,
  LARGEST,
  MATRIX_REGIMES,
  MATRIX_SWEEP,
  NO_MATRICES,
  chooseCheckedOptions,
  chooseMatrixOptions,
  failing,
  hideOtherTriangle,
  matrixCall,
  randomTriangle,
  scaleMatrices,
  setDiagonal,
  type MatrixSpec,
} from './matrices.js';

export interface CholeskySpec extends MatrixSpec {
  jitter?: number;
}

export function choleskyCall(spec: CholeskySpec, random: Random): Call {
  return matrixCall(spec, [randomTriangle(spec, random)], { jitter: spec.jitter });
}

export function choleskyBackwardCall(spec: MatrixSpec, random: Random): Call {
  const gradOutput = hideOtherTriangle(random.array(spec.shape, spec.dtype, -1, 1), spec.upper);
  return matrixCall(spec, [gradOutput, randomTriangle(spec, random)]);
}

/** Matrix 1 is all 0, matrix 3 has a NaN off its diagonal, and matrix 4 an entry too large for its pivots. */
function plantFailuresOffDiagonal(call: Call, { shape, dtype, upper }: CholeskySpec): void {
  const { data } = arrayAt(call, 0);
  const n = shape.at(-1)!;
  const parts = isComplex(dtype) ? 2 : 1;
  const at = (matrix: number, row: number, column: number): number =>
    ((matrix * n + (upper ? column : row)) * n + (upper ? row : column)) * parts;
  data.fill(0, at(1, 0, 0), at(2, 0, 0));
  data[at(3, n - 1, 0)] = NaN;
  if (n > 2) data[at(4, n >> 1, 0)] = 8;
}

export function choleskyCases(): Case[] {
  const table = new Table(MATRIX_DTYPES, choleskyCall)
    .add('sweep', MATRIX_SWEEP, {
      with: (choose) => ({
        ...chooseCheckedOptions(choose),
        jitter: choose.pick([undefined, undefined, 0.3]),
      }),
    })
    .add('sweep', LARGEST, { with: chooseCheckedOptions, dtypes: ['float32', 'float64'] })
    .add('empty', NO_MATRICES, { with: { info: true } })
    .add('tiny entries', { default: MATRIX_REGIMES.quick }, { edit: (call) => scaleMatrices(call, -70) })
    .add('huge entries', { default: MATRIX_REGIMES.quick }, { edit: (call) => scaleMatrices(call, 80) })
    .add(
      'jitter mends a zero pivot',
      { default: MATRIX_REGIMES.quick },
      {
        with: { jitter: 2, info: true },
        edit: (call) => setDiagonal(arrayAt(call, 0), 1, 0, 0),
      },
    )
    .add('imaginary diagonal', MATRIX_REGIMES, {
      dtypes: ['complex64', 'complex128'],
      with: chooseMatrixOptions,
      edit(call, { shape }) {
        const n = shape.at(-1)!;
        for (let i = 0; i < sizeOf(shape) / n; i++) {
          setDiagonal(arrayAt(call, 0), Math.floor(i / n), i % n, 2, i % 2 === 0 ? 5 : NaN);
        }
      },
    })
    .add('bad pivots', MATRIX_REGIMES, failing('nan', [-1, NaN, Infinity]))
    .add('bad pivots', MATRIX_REGIMES, failing(undefined, [Infinity, 0, -Infinity]))
    .add('bad entries', MATRIX_REGIMES, {
      with: (choose) => ({ ...chooseMatrixOptions(choose), onFailure: 'nan', info: true }),
      edit: plantFailuresOffDiagonal,
    });
  return [...table.cases, ...illConditionedCases('cholesky')];
}

export function choleskyBackwardCases(): Case[] {
  return new Table(MATRIX_DTYPES, choleskyBackwardCall)
    .add('sweep', COMPOSED_SWEEP, { with: chooseMatrixOptions })
    .add('empty', NO_MATRICES).cases;
}
