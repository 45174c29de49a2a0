import { CaseTable, withChoices, type Case } from '../cases/case.js';
import { addFactorCases } from '../cases/factors.js';
import { illConditionedCases } from '../cases/ill-conditioned.js';
import {
  COMPOSED_SWEEP,
  LARGEST,
  MATRIX_REGIMES,
  MATRIX_SWEEP,
  chooseCheckedOptions,
} from '../cases/matrices.js';
import {
  SMALLEST_SYSTEM,
  addSolveCases,
  chooseRightHandSides,
  chooseSolveOptions,
  randomColumns,
  systemCall,
  type SolveSpec,
} from '../cases/systems.js';
import { broadcastShapes, floats } from '../host-array.js';
import { MATRIX_DTYPES } from '../precision.js';
import type { Random } from '../random.js';
import { addResult, addTriangle, markFailed, readMatrix } from '../reference/matrix-batch.js';
import { solve } from '../reference/matrix.js';
import { estimate, type Outcome } from '../reference/outcome.js';
import { pairUp, solveSystems } from '../reference/systems.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { plainOp } from '../tested-op.js';

/** With X = A⁻¹ · rhs: `grad` is A⁻¹ · G, and `gradFactor` the lower triangle of -(grad · Xᴴ + X · gradᴴ) · L. */
function backwardReference(call: TestCall): Outcome {
  const [gradOutput, rhs, factors] = [arrayAt(call, 0), arrayAt(call, 1), arrayAt(call, 2)];
  const { systems, failed } = pairUp(call, rhs, factors);
  const grad = estimate(rhs.shape, rhs.dtype);
  const gradFactor = estimate(factors.shape, factors.dtype);
  systems.forEach(({ factor, rhsIndex, factorIndex }, b) => {
    if (!factor) return markFailed(grad, rhsIndex);
    const solution = solve(factor, readMatrix(rhs, rhsIndex));
    const solvedGradient = solve(factor, readMatrix(gradOutput, b));
    const product = solvedGradient.times(solution.adjoint()).plusAdjoint().times(factor).scaled(-1);
    const magnitude =
      solvedGradient.largestPart() *
      solution.largestPart() *
      factor.largestPart() *
      Math.sqrt(solution.columns);
    addResult(grad, rhsIndex, solvedGradient);
    addTriangle(gradFactor, factorIndex, product, call.options.upper, magnitude);
  });
  failed.info!.data.forEach((place, f) => place !== 0 && markFailed(gradFactor, f));
  return { results: { grad, gradFactor }, ...failed };
}

function buildBackward(spec: SolveSpec, random: Random): TestCall {
  const call = systemCall(spec, random);
  const batch = broadcastShapes(spec.rhsBatch ?? [], spec.shape.slice(0, -2));
  return { ...call, operands: [randomColumns(spec, batch, random), ...call.operands] };
}

function cases(): Case[] {
  const table = addSolveCases(new CaseTable(MATRIX_DTYPES, systemCall), MATRIX_SWEEP).add('sweep', LARGEST, {
    with: chooseSolveOptions,
    dtypes: ['float32', 'float64'],
  });
  return [...addFactorCases(table, MATRIX_REGIMES).cases, ...illConditionedCases('choleskySolve')];
}

function backwardCases(): Case[] {
  const table = addSolveCases(new CaseTable(MATRIX_DTYPES, buildBackward), COMPOSED_SWEEP);
  return addFactorCases(table, { default: MATRIX_REGIMES.quick }).cases;
}

export const choleskySolve = plainOp('choleskySolve', {
  dtypes: MATRIX_DTYPES,
  layout: 'matrices',
  reference: (call) => solveSystems(call, solve),
  cases,
  smallest: SMALLEST_SYSTEM,
  badValue: { operand: 'factor', value: 0 },
  randomCall: withChoices(systemCall, chooseCheckedOptions, chooseRightHandSides),
  tileCall: (spec, random) => systemCall({ ...spec, columns: spec.shape[1]! }, random),
});

export const choleskySolveBackward = plainOp('choleskySolveBackward', {
  results: ['grad', 'gradFactor'],
  dtypes: MATRIX_DTYPES,
  layout: 'matrices',
  isComposed: true,
  reference: backwardReference,
  cases: backwardCases,
  smallest: { gradOutput: floats([2, 1], [0.5, 1]), ...SMALLEST_SYSTEM },
  badValue: { operand: 'factor', value: 0 },
  randomCall: withChoices(buildBackward, chooseCheckedOptions, chooseRightHandSides),
  tileCall: (spec, random) => buildBackward({ ...spec, columns: 1 }, random),
});
