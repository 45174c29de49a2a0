import { sizeOf } from '../host-array.js';
import { isComplex, isDouble } from '../precision.js';
import type { Random } from '../random.js';
import { arrayAt, type TestCall } from '../test-call.js';
import type { CaseTable, Row, Rows, Spec } from './case.js';
import {
  NO_MATRICES,
  chooseCheckedOptions,
  failing,
  plantFailures,
  setDiagonal,
  squares,
  type MatrixSpec,
} from './matrices.js';

/** A factor, the last operand, whose diagonal is negative, imaginary or complex in turn. */
export function plantAnyDiagonal(call: TestCall): void {
  const factor = arrayAt(call, call.operands.length - 1);
  const n = factor.shape.at(-1)!;
  const entries: [number, number][] = [
    [-2, 0],
    isComplex(factor.dtype) ? [0, 1.75] : [1.75, 0],
    [-1.5, -1.25],
  ];
  for (let i = 0; i < sizeOf(factor.shape.slice(0, -1)); i++) {
    setDiagonal(factor, Math.floor(i / n), i % n, ...entries[i % entries.length]!);
  }
}

/** Entries whose reciprocals overflow. */
function plantTinyDiagonal(call: TestCall, { dtype }: Spec): void {
  const tiny = isDouble(dtype) ? 1e-310 : 1e-40;
  plantFailures(arrayAt(call, call.operands.length - 1), [tiny, -tiny, tiny / 1000]);
}

/** Adds the cases of every op that takes a factor and checks its diagonal. */
export function addFactorCases<S extends MatrixSpec>(table: CaseTable<S>, regimes: Rows<S>): CaseTable<S> {
  const choose = chooseCheckedOptions as (choose: Random) => Partial<S>;
  const anyDiagonal = { with: choose, edit: plantAnyDiagonal, isOrdinary: true };
  return table
    .add('empty', NO_MATRICES as Rows<S>, { with: { info: true } as Partial<S> })
    .add('any diagonal', { default: squares([3], [4]) as Row<S>[] }, anyDiagonal)
    .add('any diagonal', regimes, anyDiagonal)
    .add('bad diagonal', regimes, failing('nan', [0, NaN, Infinity]))
    .add('bad diagonal', regimes, failing(undefined, [-Infinity, -0, NaN]))
    .add('tiny diagonal', regimes, {
      with: { onFailure: 'nan', info: true } as Partial<S>,
      edit: plantTinyDiagonal,
    });
}
