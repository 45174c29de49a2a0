import {
  CaseTable,
  around,
  withChoices,
  withRandomOnes,
  type Case,
  type Row,
  type Rows,
  type Spec,
  type Topic,
} from '../cases/case.js';
import { addFactorCases, plantAnyDiagonal } from '../cases/factors.js';
import { illConditionedCases } from '../cases/ill-conditioned.js';
import {
  COMPOSED_SWEEP,
  LARGEST,
  MATRIX_REGIMES,
  MATRIX_SWEEP,
  SMALLEST_TRIANGLE,
  chooseCheckedOptions,
  failing,
  matrixCall,
  randomTriangle,
  scaleOperand,
  type MatrixSpec,
} from '../cases/matrices.js';
import {
  broadcastIndices,
  broadcastShapes,
  floats,
  sizeOf,
  type HostArray,
  type Shape,
} from '../host-array.js';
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
import { solve, type Matrix } from '../reference/matrix.js';
import { estimate, type Outcome } from '../reference/outcome.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { plainOp } from '../tested-op.js';

interface System {
  /** `null` if it failed. */
  factor: Matrix | null;
  rhsIndex: number;
  factorIndex: number;
}

/** The systems of the broadcast batch, and the failures among the factors. */
function pairUp(call: TestCall, rhs: HostArray, factors: HostArray) {
  const batch = broadcastShapes(batchShape(rhs), batchShape(factors));
  const triangles = Array.from({ length: batchSize(factors) }, (_, f) =>
    readTriangle(factors, f, call.options.upper),
  );
  const places = triangles.map((triangle) => singularPlace(triangle, factors.dtype));
  const rhsIndices = broadcastIndices(batch, batchShape(rhs));
  const systems = Array.from(broadcastIndices(batch, batchShape(factors)), (factorIndex, b): System => ({
    factor: places[factorIndex] === 0 ? triangles[factorIndex]! : null,
    rhsIndex: rhsIndices[b]!,
    factorIndex,
  }));
  return { batch, systems, failed: failures(batchShape(factors), places, call.options) };
}

function reference(call: TestCall): Outcome {
  const [rhs, factors] = [arrayAt(call, 0), arrayAt(call, 1)];
  const { batch, systems, failed } = pairUp(call, rhs, factors);
  const result = estimate([...batch, ...rhs.shape.slice(-2)], rhs.dtype);
  systems.forEach(({ factor, rhsIndex }, b) => {
    if (factor) addResult(result, b, solve(factor, readMatrix(rhs, rhsIndex)));
    else markFailed(result, b);
  });
  return { results: { result }, ...failed };
}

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

/** `shape` is the factor's. */
interface SolveSpec extends MatrixSpec {
  /** Default: the factor's batch. */
  rhsBatch?: Shape;
  /** Default: 3. */
  columns?: number;
}

function randomColumns({ shape, dtype, columns = 3 }: SolveSpec, batch: Shape, random: Random): HostArray {
  return random.array([...batch, shape.at(-1)!, columns], dtype, -1, 1);
}

function build(spec: SolveSpec, random: Random): TestCall {
  const rhs = randomColumns(spec, spec.rhsBatch ?? spec.shape.slice(0, -2), random);
  return matrixCall(spec, [rhs, randomTriangle(spec, random)]);
}

function buildBackward(spec: SolveSpec, random: Random): TestCall {
  const call = build(spec, random);
  const batch = broadcastShapes(spec.rhsBatch ?? [], spec.shape.slice(0, -2));
  return { ...call, operands: [randomColumns(spec, batch, random), ...call.operands] };
}

function chooseSolveOptions(choose: Random, { shape }: SolveSpec): Partial<SolveSpec> {
  const n = shape.at(-1)!;
  const isManySmall = sizeOf(shape.slice(0, -2)) > 1000;
  return {
    ...chooseCheckedOptions(choose),
    columns: choose.pick(isManySmall ? [1, 2, n] : [1, 1, 2, 5, 17, n]),
  };
}

function chooseRightHandSides(choose: Random, { shape }: Spec): Partial<SolveSpec> {
  const rhsBatch = [choose.below(3) + 1, ...withRandomOnes(choose, shape.slice(0, -2))];
  return { columns: choose.below(20), rhsBatch: rhsBatch.slice(choose.below(3)) };
}

/** A factor whose entries' squares are out of range, with right-hand sides that keep the solution within it. */
function extremeFactor(sign: 1 | -1): Topic<SolveSpec> {
  return {
    edit(call, { dtype }) {
      plantAnyDiagonal(call);
      scaleOperand(call, sign * (isDouble(dtype) ? 520 : 70));
      for (let place = 0; place < call.operands.length - 1; place++)
        scaleOperand(call, sign * (isDouble(dtype) ? 900 : 100), place);
    },
  };
}

const pair = (batch: Shape, rhsBatch: Shape, n = 5): Row<SolveSpec> => ({
  shape: [...batch, n, n],
  rhsBatch,
});

const BROADCASTS: Rows<SolveSpec> = {
  quick: [pair([], [4]), pair([4], []), pair([3, 1], [2, 1, 2])],
  default: [
    pair([1], [4]),
    pair([4], [1]),
    pair([1, 1], []),
    pair([], [1, 1]),
    pair([3], [2, 3]),
    pair([2, 3], [2, 1]),
    pair([2, 1, 2, 1], [3, 1, 3]),
    pair([], [3], 70),
    pair([3], [], 40),
    pair([], [3001], 3),
    pair([3001], [], 2),
    pair([], [0]),
    pair([0], []),
    pair([1], [2, 0]),
    pair([2, 1], [0]),
  ],
};

const COLUMNS: Rows<SolveSpec> = {
  quick: [{ shape: [2, 6, 6], columns: 70 }],
  default: [
    ...[0, ...around(4, 8, 32, 64), 130].flatMap((columns) =>
      [7, 37].map((n) => ({ shape: [2, n, n], columns })),
    ),
    { shape: [3, 3], columns: 20001 },
    { shape: [70, 70], columns: 300 },
    { shape: [140, 140], columns: 1 },
  ],
  full: [
    { shape: [2, 2], columns: 300001 },
    { shape: [130, 130], columns: 1030 },
  ],
};

const FAILING_BROADCASTS: Rows<SolveSpec> = {
  default: [
    pair([7], [2, 7]),
    pair([7, 1], [3]),
    pair([7], []),
    pair([], [3]),
    { ...pair([7], [7]), columns: 0 },
  ],
};

function addSolveCases(table: CaseTable<SolveSpec>, sweep: Rows<SolveSpec>): CaseTable<SolveSpec> {
  return table
    .add('sweep', sweep, { with: chooseSolveOptions })
    .add('columns', COLUMNS, { with: chooseCheckedOptions })
    .add('broadcast', BROADCASTS, { with: chooseCheckedOptions })
    .add('tiny entries', { default: MATRIX_REGIMES.quick }, extremeFactor(-1))
    .add('huge entries', { default: MATRIX_REGIMES.quick }, extremeFactor(1))
    .add('bad diagonal', FAILING_BROADCASTS, failing('nan', [0, NaN, Infinity]))
    .add('bad diagonal', FAILING_BROADCASTS, failing(undefined, [0, NaN, Infinity]));
}

function cases(): Case[] {
  const table = addSolveCases(new CaseTable(MATRIX_DTYPES, build), MATRIX_SWEEP).add('sweep', LARGEST, {
    with: chooseSolveOptions,
    dtypes: ['float32', 'float64'],
  });
  return [...addFactorCases(table, MATRIX_REGIMES).cases, ...illConditionedCases('choleskySolve')];
}

function backwardCases(): Case[] {
  const table = addSolveCases(new CaseTable(MATRIX_DTYPES, buildBackward), COMPOSED_SWEEP);
  return addFactorCases(table, { default: MATRIX_REGIMES.quick }).cases;
}

const SMALLEST = { rhs: floats([2, 1], [1, -2]), factor: SMALLEST_TRIANGLE };

export const choleskySolve = plainOp('choleskySolve', {
  dtypes: MATRIX_DTYPES,
  layout: 'matrices',
  reference,
  cases,
  smallest: SMALLEST,
  badValue: { operand: 'factor', value: 0 },
  randomCall: withChoices(build, chooseCheckedOptions, chooseRightHandSides),
  tileCall: (spec, random) => build({ ...spec, columns: spec.shape[1]! }, random),
});

export const choleskySolveBackward = plainOp('choleskySolveBackward', {
  results: ['grad', 'gradFactor'],
  dtypes: MATRIX_DTYPES,
  layout: 'matrices',
  isComposed: true,
  reference: backwardReference,
  cases: backwardCases,
  smallest: { gradOutput: floats([2, 1], [0.5, 1]), ...SMALLEST },
  badValue: { operand: 'factor', value: 0 },
  randomCall: withChoices(buildBackward, chooseCheckedOptions, chooseRightHandSides),
  tileCall: (spec, random) => buildBackward({ ...spec, columns: 1 }, random),
});
