import { CaseTable, thinned, withChoices, type Case, type Topic } from '../cases/case.js';
import { addFactorCases, plantAnyDiagonal } from '../cases/factors.js';
import {
  MATRIX_REGIMES,
  MATRIX_SWEEP,
  SMALLEST_TRIANGLE,
  chooseCheckedOptions,
  hideOtherTriangle,
  matrixCall,
  randomTriangle,
  scaleOperand,
  squares,
  type MatrixSpec,
} from '../cases/matrices.js';
import { MATRIX_DTYPES, isDouble } from '../precision.js';
import type { Random } from '../random.js';
import { batchShape, readFactors } from '../reference/matrix-batch.js';
import { estimate, type Outcome } from '../reference/outcome.js';
import { sum, sumOfMagnitudes } from '../reference/sum.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { plainOp } from '../tested-op.js';

function reference(call: TestCall): Outcome {
  const factor = arrayAt(call, 0);
  const n = factor.shape.at(-1)!;
  const result = estimate(batchShape(factor), isDouble(factor.dtype) ? 'float64' : 'float32');
  const { factors, failed } = readFactors(factor, call.options);
  factors.forEach((triangle, index) => {
    if (!triangle) return void (result.data[index] = NaN);
    const logs = Float64Array.from({ length: n }, (_, i) =>
      Math.log(Math.hypot(triangle.re[i * n + i]!, triangle.im[i * n + i]!)),
    );
    result.data[index] = 2 * sum(logs);
    result.scale[index] = n + sumOfMagnitudes(logs);
  });
  return { results: { result }, ...failed };
}

/** All but the diagonal is NaN. */
function build(spec: MatrixSpec, random: Random): TestCall {
  return matrixCall(spec, [hideOtherTriangle(randomTriangle(spec, random), !spec.upper)]);
}

/** Entries whose squares, and whose product, are out of range. */
const extreme = (sign: 1 | -1): Topic<MatrixSpec> => ({
  edit(call, { dtype }) {
    plantAnyDiagonal(call);
    scaleOperand(call, sign * (isDouble(dtype) ? 1000 : 120));
  },
});

function cases(): Case[] {
  const sweep = { ...thinned(MATRIX_SWEEP, 3), quick: MATRIX_SWEEP.quick };
  const table = new CaseTable(MATRIX_DTYPES, build)
    .add('sweep', sweep, { with: chooseCheckedOptions })
    .add('long diagonal', { default: squares([261]), full: squares([1031]) })
    .add('tiny entries', { default: MATRIX_REGIMES.quick }, extreme(-1))
    .add('huge entries', { default: MATRIX_REGIMES.quick }, extreme(1));
  return addFactorCases(table, MATRIX_REGIMES).cases;
}

export const choleskyLogDet = plainOp('choleskyLogDet', {
  dtypes: MATRIX_DTYPES,
  layout: 'matrices',
  reference,
  cases,
  smallest: { factor: SMALLEST_TRIANGLE },
  badValue: { operand: 'factor', value: 0 },
  randomCall: withChoices(build, chooseCheckedOptions),
  tileCall: build,
});
