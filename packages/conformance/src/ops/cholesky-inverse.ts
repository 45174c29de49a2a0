import { CaseTable, withChoices, type Case, type Topic } from '../cases/case.js';
import { addFactorCases } from '../cases/factors.js';
import { illConditionedCases } from '../cases/ill-conditioned.js';
import {
  COMPOSED_SWEEP,
  LARGEST,
  MATRIX_REGIMES,
  MATRIX_SWEEP,
  SMALLEST_TRIANGLE,
  chooseCheckedOptions,
  matrixCall,
  randomTriangle,
  scaleOperand,
  type MatrixSpec,
} from '../cases/matrices.js';
import { floats, type HostArray } from '../host-array.js';
import { MATRIX_DTYPES, isDouble } from '../precision.js';
import type { Random } from '../random.js';
import {
  addResult,
  addTriangle,
  batchShape,
  batchSize,
  failures,
  markFailed,
  readMatrix,
  readTriangle,
  singularPlace,
} from '../reference/matrix-batch.js';
import { invert, type Matrix } from '../reference/matrix.js';
import { estimate, type Estimate, type Outcome } from '../reference/outcome.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { plainOp } from '../tested-op.js';

function eachFactor(
  call: TestCall,
  factors: HostArray,
  result: Estimate,
  evaluate: (factor: Matrix, index: number) => void,
): Outcome {
  const places = Array.from({ length: batchSize(factors) }, (_, b) => {
    const factor = readTriangle(factors, b, call.options.upper);
    const place = singularPlace(factor, factors.dtype);
    if (place === 0) evaluate(factor, b);
    else markFailed(result, b);
    return place;
  });
  return { results: { result }, ...failures(batchShape(factors), places, call.options) };
}

function reference(call: TestCall): Outcome {
  const factors = arrayAt(call, 0);
  const result = { ...estimate(factors.shape, factors.dtype), hermitian: true };
  return eachFactor(call, factors, result, (factor, b) => addResult(result, b, invert(factor)));
}

/** The lower triangle of -A⁻¹ · (G + Gᴴ) · A⁻¹ · L. */
function backwardReference(call: TestCall): Outcome {
  const [gradOutput, factors] = [arrayAt(call, 0), arrayAt(call, 1)];
  const result = estimate(factors.shape, factors.dtype);
  return eachFactor(call, factors, result, (factor, b) => {
    const inverse = invert(factor);
    const gradient = readMatrix(gradOutput, b);
    const grad = inverse.times(gradient.plusAdjoint()).times(inverse).times(factor).scaled(-1);
    const magnitude =
      gradient.largestPart() * inverse.largestPart() * inverse.largestPart() * factor.largestPart();
    addTriangle(result, b, grad, call.options.upper, magnitude);
  });
}

function build(spec: MatrixSpec, random: Random): TestCall {
  return matrixCall(spec, [randomTriangle(spec, random)]);
}

function buildBackward(spec: MatrixSpec, random: Random): TestCall {
  return matrixCall(spec, [random.array(spec.shape, spec.dtype, -1, 1), randomTriangle(spec, random)]);
}

function cases(): Case[] {
  const table = new CaseTable(MATRIX_DTYPES, build)
    .add('sweep', MATRIX_SWEEP, { with: chooseCheckedOptions })
    .add('sweep', LARGEST, { with: chooseCheckedOptions, dtypes: ['float32', 'float64'] })
    .add('tiny entries', { default: MATRIX_REGIMES.quick }, { edit: (call) => scaleOperand(call, -35) })
    .add('huge entries', { default: MATRIX_REGIMES.quick }, { edit: (call) => scaleOperand(call, 35) });
  return [...addFactorCases(table, MATRIX_REGIMES).cases, ...illConditionedCases('choleskyInverse')];
}

/** The square of the inverse is out of range, and `gradOutput` brings the gradient back within it. */
function extremeFactor(sign: 1 | -1): Topic<MatrixSpec> {
  return {
    edit(call, { dtype }) {
      const exponent = sign * (isDouble(dtype) ? 400 : 50);
      scaleOperand(call, exponent);
      scaleOperand(call, 2 * exponent, 0);
    },
  };
}

function backwardCases(): Case[] {
  const table = new CaseTable(MATRIX_DTYPES, buildBackward)
    .add('sweep', COMPOSED_SWEEP, { with: chooseCheckedOptions })
    .add('tiny entries', { default: MATRIX_REGIMES.quick }, extremeFactor(-1))
    .add('huge entries', { default: MATRIX_REGIMES.quick }, extremeFactor(1));
  return addFactorCases(table, { default: MATRIX_REGIMES.quick }).cases;
}

export const choleskyInverse = plainOp('choleskyInverse', {
  dtypes: MATRIX_DTYPES,
  layout: 'matrices',
  reference,
  cases,
  smallest: { factor: SMALLEST_TRIANGLE },
  badValue: { operand: 'factor', value: 0 },
  randomCall: withChoices(build, chooseCheckedOptions),
  tileCall: build,
});

export const choleskyInverseBackward = plainOp('choleskyInverseBackward', {
  dtypes: MATRIX_DTYPES,
  layout: 'matrices',
  isComposed: true,
  reference: backwardReference,
  cases: backwardCases,
  smallest: { gradOutput: floats([2, 2], [1, -0.5, 0.25, 2]), factor: SMALLEST_TRIANGLE },
  badValue: { operand: 'factor', value: 0 },
  randomCall: withChoices(buildBackward, chooseCheckedOptions),
  tileCall: buildBackward,
});
