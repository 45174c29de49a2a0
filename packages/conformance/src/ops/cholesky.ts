import { CaseTable, withChoices, type Case } from '../cases/case.js';
import { illConditionedCases } from '../cases/ill-conditioned.js';
import {
  COMPOSED_SWEEP,
  LARGEST,
  MATRIX_REGIMES,
  MATRIX_SWEEP,
  NO_MATRICES,
  SMALLEST_TRIANGLE,
  chooseCheckedOptions,
  chooseMatrixOptions,
  failing,
  hideOtherTriangle,
  matrixCall,
  randomTriangle,
  scaleOperand,
  setDiagonal,
  type MatrixSpec,
} from '../cases/matrices.js';
import { floats, sizeOf } from '../host-array.js';
import { MATRIX_DTYPES, isComplex } from '../precision.js';
import type { Random } from '../random.js';
import {
  addResult,
  addTriangle,
  batchShape,
  batchSize,
  failures,
  markFailed,
  readTriangle,
} from '../reference/matrix-batch.js';
import { factorize, solveAdjoint } from '../reference/matrix.js';
import { estimate, type Outcome } from '../reference/outcome.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { plainOp } from '../tested-op.js';

function reference(call: TestCall): Outcome {
  const matrix = arrayAt(call, 0);
  const { upper, jitter } = call.options;
  const result = estimate(matrix.shape, matrix.dtype);
  const places = Array.from({ length: batchSize(matrix) }, (_, b) => {
    const factor = factorize(readTriangle(matrix, b, upper), jitter);
    if (typeof factor === 'number') {
      markFailed(result, b);
      return factor;
    }
    addTriangle(result, b, factor, upper);
    return 0;
  });
  return { results: { result }, ...failures(batchShape(matrix), places, call.options) };
}

/** The Hermitian part of L⁻ᴴ · Φ(Lᴴ · G) · L⁻¹, where Φ keeps the lower triangle and half of the diagonal. */
function backwardReference(call: TestCall): Outcome {
  const [gradOutput, factors] = [arrayAt(call, 0), arrayAt(call, 1)];
  const result = { ...estimate(factors.shape, factors.dtype), hermitian: true };
  for (let b = 0; b < batchSize(factors); b++) {
    const factor = readTriangle(factors, b, call.options.upper);
    const gradient = readTriangle(gradOutput, b, call.options.upper);
    const middle = factor.adjoint().times(gradient).lower(0.5).plusAdjoint().scaled(0.5);
    const grad = solveAdjoint(factor, solveAdjoint(factor, middle).adjoint());
    addResult(result, b, grad, gradient.largestPart() / factor.largestPart());
  }
  return { results: { result } };
}

interface CholeskySpec extends MatrixSpec {
  jitter?: number;
}

function build(spec: CholeskySpec, random: Random): TestCall {
  return matrixCall(spec, [randomTriangle(spec, random)], { jitter: spec.jitter });
}

function buildBackward(spec: MatrixSpec, random: Random): TestCall {
  const gradOutput = hideOtherTriangle(random.array(spec.shape, spec.dtype, -1, 1), spec.upper);
  return matrixCall(spec, [gradOutput, randomTriangle(spec, random)]);
}

/** Matrix 1 is all 0, matrix 3 has a NaN off its diagonal, and matrix 4 an entry too large for its pivots. */
function plantFailuresOffDiagonal(call: TestCall, { shape, dtype, upper }: CholeskySpec): void {
  const { data } = arrayAt(call, 0);
  const n = shape.at(-1)!;
  const parts = isComplex(dtype) ? 2 : 1;
  const at = (matrix: number, row: number, column: number): number =>
    ((matrix * n + (upper ? column : row)) * n + (upper ? row : column)) * parts;
  data.fill(0, at(1, 0, 0), at(2, 0, 0));
  data[at(3, n - 1, 0)] = NaN;
  if (n > 2) data[at(4, n >> 1, 0)] = 8;
}

/** Makes the first pivot of every other matrix subnormal, with nothing below it. */
function plantSubnormalPivots(call: TestCall, { shape, dtype }: CholeskySpec): void {
  const matrices = arrayAt(call, 0);
  const n = shape.at(-1)!;
  const parts = isComplex(dtype) ? 2 : 1;
  for (let b = 0; b < batchSize(matrices); b += 2) {
    for (let row = b * n; row < (b + 1) * n; row++)
      matrices.data.fill(0, row * n * parts, (row * n + 1) * parts);
    setDiagonal(matrices, b, 0, 1e-310);
  }
}

function cases(): Case[] {
  const table = new CaseTable(MATRIX_DTYPES, build)
    .add('sweep', MATRIX_SWEEP, {
      with: (choose) => ({
        ...chooseCheckedOptions(choose),
        jitter: choose.pick([undefined, undefined, 0.3]),
      }),
    })
    .add('sweep', LARGEST, { with: chooseCheckedOptions, dtypes: ['float32', 'float64'] })
    .add('empty', NO_MATRICES, { with: { info: true } })
    .add('tiny entries', { default: MATRIX_REGIMES.quick }, { edit: (call) => scaleOperand(call, -70) })
    .add('huge entries', { default: MATRIX_REGIMES.quick }, { edit: (call) => scaleOperand(call, 80) })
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
    .add('subnormal pivots', MATRIX_REGIMES, {
      dtypes: ['float64', 'complex128'],
      with: { info: true },
      edit: plantSubnormalPivots,
    })
    .add('bad pivots', MATRIX_REGIMES, failing('nan', [-1, NaN, Infinity]))
    .add('bad pivots', MATRIX_REGIMES, failing(undefined, [Infinity, 0, -Infinity]))
    .add('bad entries', MATRIX_REGIMES, {
      with: (choose) => ({ ...chooseMatrixOptions(choose), onFailure: 'nan', info: true }),
      edit: plantFailuresOffDiagonal,
    });
  return [...table.cases, ...illConditionedCases('cholesky')];
}

function backwardCases(): Case[] {
  return new CaseTable(MATRIX_DTYPES, buildBackward)
    .add('sweep', COMPOSED_SWEEP, { with: chooseMatrixOptions })
    .add('tiny entries', { default: MATRIX_REGIMES.quick }, { edit: (call) => scaleOperand(call, -70) })
    .add('huge entries', { default: MATRIX_REGIMES.quick }, { edit: (call) => scaleOperand(call, 70) })
    .add('empty', NO_MATRICES).cases;
}

export const cholesky = plainOp('cholesky', {
  dtypes: MATRIX_DTYPES,
  layout: 'matrices',
  reference,
  cases,
  smallest: { matrix: SMALLEST_TRIANGLE },
  badValue: { operand: 'matrix', value: -1 },
  randomCall: withChoices(build, chooseCheckedOptions),
  tileCall: build,
});

export const choleskyBackward = plainOp('choleskyBackward', {
  dtypes: MATRIX_DTYPES,
  layout: 'matrices',
  isComposed: true,
  reference: backwardReference,
  cases: backwardCases,
  smallest: { gradOutput: floats([2, 2], [1, 0, 0.25, 2]), factor: SMALLEST_TRIANGLE },
  randomCall: withChoices(buildBackward, chooseMatrixOptions),
  tileCall: buildBackward,
});
