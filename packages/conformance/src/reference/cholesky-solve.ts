import { arrayAt, type Call } from '../call.js';
import { broadcastIndices, type HostArray, type Shape } from '../host-array.js';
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
} from './matrix-batch.js';
import { solve, type Matrix } from './matrix.js';
import { estimate, type Outcome } from './outcome.js';

export function broadcastShapes(a: Shape, b: Shape): Shape {
  const rank = Math.max(a.length, b.length);
  return Array.from({ length: rank }, (_, axis) => {
    const size = a[axis - rank + a.length] ?? 1;
    return size === 1 ? (b[axis - rank + b.length] ?? 1) : size;
  });
}

interface System {
  /** `null` if it failed. */
  factor: Matrix | null;
  rhsIndex: number;
  factorIndex: number;
}

/** The systems of the broadcast batch, and the failures among the factors. */
function pairUp(call: Call, rhs: HostArray, factors: HostArray) {
  const batch = broadcastShapes(batchShape(rhs), batchShape(factors));
  const triangles = Array.from({ length: batchSize(factors) }, (_, f) =>
    readTriangle(factors, f, call.options.upper),
  );
  const places = triangles.map(singularPlace);
  const rhsIndices = broadcastIndices(batch, batchShape(rhs));
  const systems = Array.from(broadcastIndices(batch, batchShape(factors)), (factorIndex, b): System => ({
    factor: places[factorIndex] === 0 ? triangles[factorIndex]! : null,
    rhsIndex: rhsIndices[b]!,
    factorIndex,
  }));
  return { batch, systems, failed: failures(batchShape(factors), places, call.options) };
}

export function choleskySolve(call: Call): Outcome {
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
export function choleskySolveBackward(call: Call): Outcome {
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
