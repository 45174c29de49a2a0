import type { Call } from '../call.js';
import { sizeOf, type HostArray, type Shape } from '../host-array.js';
import { MATRIX_DTYPES } from '../precision.js';
import type { Random } from '../random.js';
import { broadcastShapes } from '../reference/cholesky-solve.js';
import { Table, around, type Case, type Row, type Rows } from './case.js';
import { addFactorCases } from './cholesky-inverse.js';
import { illConditionedCases } from './ill-conditioned.js';
import {
  COMPOSED_SWEEP,
  LARGEST,
  MATRIX_REGIMES,
  MATRIX_SWEEP,
  chooseCheckedOptions,
  failing,
  matrixCall,
  randomTriangle,
  type MatrixSpec,
} from './matrices.js';

/** `shape` is the factor's. */
export interface CholeskySolveSpec extends MatrixSpec {
  /** Default: the factor's batch. */
  rhsBatch?: Shape;
  /** Default: 3. */
  columns?: number;
}

function randomColumns(
  { shape, dtype, columns = 3 }: CholeskySolveSpec,
  batch: Shape,
  random: Random,
): HostArray {
  return random.array([...batch, shape.at(-1)!, columns], dtype, -1, 1);
}

export function choleskySolveCall(spec: CholeskySolveSpec, random: Random): Call {
  const rhs = randomColumns(spec, spec.rhsBatch ?? spec.shape.slice(0, -2), random);
  return matrixCall(spec, [rhs, randomTriangle(spec, random)]);
}

export function choleskySolveBackwardCall(spec: CholeskySolveSpec, random: Random): Call {
  const call = choleskySolveCall(spec, random);
  const batch = broadcastShapes(spec.rhsBatch ?? [], spec.shape.slice(0, -2));
  return { ...call, operands: [randomColumns(spec, batch, random), ...call.operands] };
}

function chooseSolveOptions(choose: Random, { shape }: CholeskySolveSpec): Partial<CholeskySolveSpec> {
  const n = shape.at(-1)!;
  const isManySmall = sizeOf(shape.slice(0, -2)) > 1000;
  return {
    ...chooseCheckedOptions(choose),
    columns: choose.pick(isManySmall ? [1, 2, n] : [1, 1, 2, 5, 17, n]),
  };
}

const pair = (batch: Shape, rhsBatch: Shape, n = 5): Row<CholeskySolveSpec> => ({
  shape: [...batch, n, n],
  rhsBatch,
});

const BROADCASTS: Rows<CholeskySolveSpec> = {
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

const COLUMNS: Rows<CholeskySolveSpec> = {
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

const FAILING_BROADCASTS: Rows<CholeskySolveSpec> = {
  default: [
    pair([7], [2, 7]),
    pair([7, 1], [3]),
    pair([7], []),
    pair([], [3]),
    { ...pair([7], [7]), columns: 0 },
  ],
};

function addSolveCases(
  table: Table<CholeskySolveSpec>,
  sweep: Rows<CholeskySolveSpec>,
): Table<CholeskySolveSpec> {
  return table
    .add('sweep', sweep, { with: chooseSolveOptions })
    .add('columns', COLUMNS, { with: chooseCheckedOptions })
    .add('broadcast', BROADCASTS, { with: chooseCheckedOptions })
    .add('bad diagonal', FAILING_BROADCASTS, failing('nan', [0, NaN, Infinity]))
    .add('bad diagonal', FAILING_BROADCASTS, failing(undefined, [0, NaN, Infinity]));
}

export function choleskySolveCases(): Case[] {
  const table = addSolveCases(new Table(MATRIX_DTYPES, choleskySolveCall), MATRIX_SWEEP).add(
    'sweep',
    LARGEST,
    {
      with: chooseSolveOptions,
      dtypes: ['float32', 'float64'],
    },
  );
  return [...addFactorCases(table, MATRIX_REGIMES).cases, ...illConditionedCases('choleskySolve')];
}

export function choleskySolveBackwardCases(): Case[] {
  const table = addSolveCases(new Table(MATRIX_DTYPES, choleskySolveBackwardCall), COMPOSED_SWEEP);
  return addFactorCases(table, { default: MATRIX_REGIMES.quick }).cases;
}
