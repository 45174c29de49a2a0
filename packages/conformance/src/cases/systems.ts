import { floats, sizeOf, type HostArray, type Shape } from '../host-array.js';
import { isDouble } from '../precision.js';
import type { Random } from '../random.js';
import type { TestCall } from '../test-call.js';
import {
  around,
  withRandomOnes,
  type CaseTable,
  type Row,
  type Rows,
  type Spec,
  type Topic,
} from './case.js';
import { plantAnyDiagonal } from './factors.js';
import {
  MATRIX_REGIMES,
  SMALLEST_TRIANGLE,
  chooseCheckedOptions,
  failing,
  matrixCall,
  randomTriangle,
  scaleOperand,
  type MatrixSpec,
} from './matrices.js';

/** `shape` is the factor's. */
export interface SolveSpec extends MatrixSpec {
  /** Default: the factor's batch. */
  rhsBatch?: Shape;
  /** Default: 3. */
  columns?: number;
}

export function randomColumns(
  { shape, dtype, columns = 3 }: SolveSpec,
  batch: Shape,
  random: Random,
): HostArray {
  return random.array([...batch, shape.at(-1)!, columns], dtype, -1, 1);
}

export function systemCall(spec: SolveSpec, random: Random): TestCall {
  const rhs = randomColumns(spec, spec.rhsBatch ?? spec.shape.slice(0, -2), random);
  return matrixCall(spec, [rhs, randomTriangle(spec, random)]);
}

export function chooseSolveOptions(choose: Random, { shape }: SolveSpec): Partial<SolveSpec> {
  const n = shape.at(-1)!;
  const isManySmall = sizeOf(shape.slice(0, -2)) > 1000;
  return {
    ...chooseCheckedOptions(choose),
    columns: choose.pick(isManySmall ? [1, 2, n] : [1, 1, 2, 5, 17, n]),
  };
}

export function chooseRightHandSides(choose: Random, { shape }: Spec): Partial<SolveSpec> {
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

/** Adds the cases of every op that solves with a factor. */
export function addSolveCases(table: CaseTable<SolveSpec>, sweep: Rows<SolveSpec>): CaseTable<SolveSpec> {
  return table
    .add('sweep', sweep, { with: chooseSolveOptions })
    .add('columns', COLUMNS, { with: chooseCheckedOptions })
    .add('broadcast', BROADCASTS, { with: chooseCheckedOptions })
    .add('tiny entries', { default: MATRIX_REGIMES.quick }, extremeFactor(-1))
    .add('huge entries', { default: MATRIX_REGIMES.quick }, extremeFactor(1))
    .add('bad diagonal', FAILING_BROADCASTS, failing('nan', [0, NaN, Infinity]))
    .add('bad diagonal', FAILING_BROADCASTS, failing(undefined, [0, NaN, Infinity]));
}

export const SMALLEST_SYSTEM = { rhs: floats([2, 1], [1, -2]), factor: SMALLEST_TRIANGLE };
