import type { HostArray } from '../host-array.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { Batch } from './batch.js';
import { addResult, markFailed, readFactors, readMatrix } from './matrix-batch.js';
import type { Matrix } from './matrix.js';
import { estimate, type Outcome } from './outcome.js';

interface System {
  /** `null` if it failed. */
  factor: Matrix | null;
  rhsIndex: number;
  factorIndex: number;
}

/** The systems of the broadcast batch, and the failures among the factors. */
export function pairUp(call: TestCall, rhs: HostArray, factor: HostArray) {
  const batch = new Batch([rhs, 2], [factor, 2]);
  const { factors, failed } = readFactors(factor, call.options);
  const rhsIndices = batch.indices(rhs, 2);
  const systems = Array.from(batch.indices(factor, 2), (factorIndex, b): System => ({
    factor: factors[factorIndex]!,
    rhsIndex: rhsIndices[b]!,
    factorIndex,
  }));
  return { batch, systems, failed };
}

/** The outcome of an op that takes right-hand sides and a factor, which `solve` gets as a lower triangle. */
export function solveSystems(call: TestCall, solve: (factor: Matrix, rhs: Matrix) => Matrix): Outcome {
  const rhs = arrayAt(call, 0);
  const { batch, systems, failed } = pairUp(call, rhs, arrayAt(call, 1));
  const result = estimate([...batch.shape, ...rhs.shape.slice(-2)], rhs.dtype);
  systems.forEach(({ factor, rhsIndex }, b) => {
    if (factor) addResult(result, b, solve(factor, readMatrix(rhs, rhsIndex)));
    else markFailed(result, b);
  });
  return { results: { result }, ...failed };
}
