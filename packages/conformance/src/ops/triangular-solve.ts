import { CaseTable, thinned, withChoices, type Case } from '../cases/case.js';
import { addFactorCases } from '../cases/factors.js';
import { COMPOSED_SWEEP, MATRIX_REGIMES, chooseCheckedOptions, squares } from '../cases/matrices.js';
import {
  SMALLEST_SYSTEM,
  addSolveCases,
  chooseRightHandSides,
  systemCall,
  type SolveSpec,
} from '../cases/systems.js';
import { MATRIX_DTYPES } from '../precision.js';
import type { Random } from '../random.js';
import { solveAdjoint, solveForward } from '../reference/matrix.js';
import type { Outcome } from '../reference/outcome.js';
import { solveSystems } from '../reference/systems.js';
import type { TestCall } from '../test-call.js';
import { plainOp } from '../tested-op.js';

/** An upper factor is read as its adjoint. */
function reference(call: TestCall): Outcome {
  const { upper = false, transpose = false } = call.options;
  return solveSystems(call, upper === transpose ? solveForward : solveAdjoint);
}

interface TriangularSpec extends SolveSpec {
  /** Default: drawn with the data, so that the cases shared with `choleskySolve` go both ways. */
  transpose?: boolean;
}

function build(spec: TriangularSpec, random: Random): TestCall {
  const call = systemCall(spec, random);
  if (spec.transpose ?? random.below(2) === 0) call.options.transpose = true;
  return call;
}

const everyWay = (rows: { shape: readonly number[] }[]) =>
  rows.flatMap((row) =>
    [false, true].flatMap((upper) => [false, true].map((transpose) => ({ ...row, upper, transpose }))),
  );

function cases(): Case[] {
  const table = new CaseTable(MATRIX_DTYPES, build).add(
    'every way',
    {
      quick: everyWay(squares([2, 3], [37])),
      default: everyWay(squares([19, 12], [70])),
      full: everyWay(squares([200])),
    },
    { with: (choose) => ({ columns: choose.pick([1, 3, 40]) }) },
  );
  addSolveCases(table, thinned(COMPOSED_SWEEP, 2));
  return addFactorCases(table, { default: MATRIX_REGIMES.quick }).cases;
}

export const triangularSolve = plainOp('triangularSolve', {
  dtypes: MATRIX_DTYPES,
  layout: 'matrices',
  isComposed: true,
  reference,
  cases,
  smallest: SMALLEST_SYSTEM,
  badValue: { operand: 'factor', value: 0 },
  randomCall: withChoices(build, chooseCheckedOptions, chooseRightHandSides),
  tileCall: (spec, random) => build({ ...spec, columns: 1 }, random),
});
