import type { Call } from '../call.js';
import { MATRIX_DTYPES } from '../precision.js';
import type { Random } from '../random.js';
import { Table, type Case, type Row, type Rows } from './case.js';
import { illConditionedCases } from './ill-conditioned.js';
import {
  COMPOSED_SWEEP,
  LARGEST,
  MATRIX_REGIMES,
  MATRIX_SWEEP,
  NO_MATRICES,
  chooseCheckedOptions,
  failing,
  matrixCall,
  plantAnyDiagonal,
  randomTriangle,
  scaleMatrices,
  squares,
  type MatrixSpec,
} from './matrices.js';

export function choleskyInverseCall(spec: MatrixSpec, random: Random): Call {
  return matrixCall(spec, [randomTriangle(spec, random)]);
}

export function choleskyInverseBackwardCall(spec: MatrixSpec, random: Random): Call {
  return matrixCall(spec, [random.array(spec.shape, spec.dtype, -1, 1), randomTriangle(spec, random)]);
}

/** Adds the cases of every op that takes a factor and checks its diagonal. */
export function addFactorCases<S extends MatrixSpec>(table: Table<S>, regimes: Rows<S>): Table<S> {
  const choose = chooseCheckedOptions as (choose: Random) => Partial<S>;
  return table
    .add('empty', NO_MATRICES as Rows<S>, { with: { info: true } as Partial<S> })
    .add(
      'any diagonal',
      { default: squares([3], [4]) as Row<S>[] },
      {
        with: choose,
        edit: plantAnyDiagonal,
      },
    )
    .add('any diagonal', regimes, { with: choose, edit: plantAnyDiagonal })
    .add('bad diagonal', regimes, failing('nan', [0, NaN, Infinity]))
    .add('bad diagonal', regimes, failing(undefined, [-Infinity, -0, NaN]));
}

export function choleskyInverseCases(): Case[] {
  const table = new Table(MATRIX_DTYPES, choleskyInverseCall)
    .add('sweep', MATRIX_SWEEP, { with: chooseCheckedOptions })
    .add('sweep', LARGEST, { with: chooseCheckedOptions, dtypes: ['float32', 'float64'] })
    .add('tiny entries', { default: MATRIX_REGIMES.quick }, { edit: (call) => scaleMatrices(call, -35) })
    .add('huge entries', { default: MATRIX_REGIMES.quick }, { edit: (call) => scaleMatrices(call, 35) });
  return [...addFactorCases(table, MATRIX_REGIMES).cases, ...illConditionedCases('choleskyInverse')];
}

export function choleskyInverseBackwardCases(): Case[] {
  const table = new Table(MATRIX_DTYPES, choleskyInverseBackwardCall).add('sweep', COMPOSED_SWEEP, {
    with: chooseCheckedOptions,
  });
  return addFactorCases(table, { default: MATRIX_REGIMES.quick }).cases;
}
