import { CaseTable, broadcasts, withChoices, withRandomOnes, type Case, type Rows } from '../cases/case.js';
import { plantAnyDiagonal } from '../cases/factors.js';
import {
  SMALLEST_TRIANGLE,
  chooseCheckedOptions,
  failing,
  matrixCall,
  randomTriangle,
  scaleOperand,
  type MatrixSpec,
} from '../cases/matrices.js';
import {
  NO_POINTS,
  POINT_DTYPES,
  POINT_REGIMES,
  POINT_SWEEP,
  moveFarFromZero,
  randomPoints,
  type PointSpec,
} from '../cases/points.js';
import { floats, type Shape } from '../host-array.js';
import { isDouble } from '../precision.js';
import type { Random } from '../random.js';
import { Batch } from '../reference/batch.js';
import { readFactors } from '../reference/matrix-batch.js';
import { Matrix, solveForward } from '../reference/matrix.js';
import { estimate, type Outcome } from '../reference/outcome.js';
import { transposed } from '../reference/product.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { plainOp } from '../tested-op.js';

function reference(call: TestCall): Outcome {
  const [x, factor] = [arrayAt(call, 0), arrayAt(call, 1)];
  const { mean } = call.options;
  const [rows, n] = [x.shape.at(-2)!, x.shape.at(-1)!];
  const batch = new Batch([x, 2], [factor, 2], [mean, 1]);
  const { factors, failed } = readFactors(factor, call.options);
  const factorIndices = batch.indices(factor, 2);
  const result = estimate([...batch.shape, rows], x.dtype);
  batch.centred(x, mean).forEach((points, member) => {
    const triangle = factors[factorIndices[member]!];
    const distances = result.data.subarray(member * rows, (member + 1) * rows);
    if (!triangle) return void distances.fill(NaN);
    const columns = new Matrix(n, rows, false);
    columns.re.set(transposed(points).data);
    solveForward(triangle, columns).re.forEach((value, at) => (distances[at % rows]! += value * value));
  });
  result.scale.set(result.data);
  return { results: { result }, ...failed };
}

interface MahalanobisSpec extends PointSpec, MatrixSpec {
  /** The factor's batch. Default: that of the points. */
  factors?: Shape;
}

function build(spec: MahalanobisSpec, random: Random): TestCall {
  const { shape, factors = shape.slice(0, -2) } = spec;
  const n = shape.at(-1)!;
  const [x, mean] = randomPoints(spec, random);
  return matrixCall(spec, [x, randomTriangle({ ...spec, shape: [...factors, n, n] }, random)], { mean });
}

function chooseOptions(choose: Random, { shape }: MahalanobisSpec): Partial<MahalanobisSpec> {
  const batch = shape.slice(0, -2);
  return {
    ...chooseCheckedOptions(choose),
    factors: choose.pick([[], batch, batch]),
    mean: choose.pick([undefined, [], batch, batch]),
  };
}

const chooseBatches = (choose: Random, { shape }: MahalanobisSpec): Partial<MahalanobisSpec> => ({
  shape: [...withRandomOnes(choose, shape.slice(0, -2)), choose.below(50), shape.at(-1)!],
});

const BROADCASTS: Rows<MahalanobisSpec> = {
  quick: [
    { shape: [37, 5], factors: [3], mean: [3] },
    { shape: [37, 5], factors: [], mean: [3] },
    { shape: [2, 1, 37, 5], factors: [3], mean: [2, 1] },
  ],
  default: [
    ...broadcasts([2, 3]).flatMap((batch) =>
      broadcasts([2, 3]).flatMap((factors) =>
        [undefined, [3]].map((mean) => ({ shape: [...batch, 19, 3], factors, mean })),
      ),
    ),
    { shape: [300, 64], factors: [3], mean: [3] },
    { shape: [3001, 2], factors: [5], mean: [5] },
    { shape: [5, 3], factors: [0] },
    { shape: [5, 0], factors: [2], mean: [3, 1] },
  ],
};

const FAILURES: Rows<MahalanobisSpec> = {
  quick: [{ shape: [7, 5, 3] }, { shape: [37, 20], factors: [7], mean: [7] }],
  default: [
    { shape: [7, 19, 70] },
    { shape: [70, 64], factors: [7] },
    { shape: [3, 5, 4], factors: [7, 1] },
    { shape: [2, 1, 5, 4], factors: [7] },
    { shape: [3, 5, 4], factors: [] },
    { shape: [0, 4], factors: [7] },
    { shape: [0, 5, 4], factors: [7, 1] },
  ],
};

/** Points and a factor whose squares are out of range, while the distances are ordinary. */
const extreme = (sign: 1 | -1) => ({
  edit: (call: TestCall, { dtype }: MahalanobisSpec) =>
    [0, 1].forEach((place) => scaleOperand(call, sign * (isDouble(dtype) ? 600 : 80), place)),
});

function cases(): Case[] {
  return new CaseTable(POINT_DTYPES, build)
    .add('sweep', POINT_SWEEP, { with: chooseOptions })
    .add('broadcast', BROADCASTS, { with: chooseCheckedOptions })
    .add('empty', NO_POINTS, { with: chooseOptions })
    .add('any diagonal', POINT_REGIMES, { with: chooseOptions, edit: plantAnyDiagonal, isOrdinary: true })
    .add('far from 0', POINT_REGIMES, {
      with: (choose, spec) => ({ ...chooseOptions(choose, spec), mean: [] }),
      edit: moveFarFromZero,
    })
    .add('NaN in one point', POINT_REGIMES, {
      with: chooseOptions,
      edit: (call, { shape }) => (arrayAt(call, 0).data[shape.at(-1)!] = NaN),
    })
    .add('tiny entries', { default: POINT_REGIMES.quick }, extreme(-1))
    .add('huge entries', { default: POINT_REGIMES.quick }, extreme(1))
    .add('bad diagonal', FAILURES, failing('nan', [0, NaN, Infinity]))
    .add('infinite diagonal', FAILURES, failing('nan', [Infinity, -Infinity, Infinity]))
    .add('bad diagonal', FAILURES, failing(undefined, [-Infinity, -0, NaN])).cases;
}

export const mahalanobis = plainOp('mahalanobis', {
  dtypes: POINT_DTYPES,
  layout: 'matrices',
  reference,
  cases,
  smallest: { x: floats([1, 2], [0.5, -1]), factor: SMALLEST_TRIANGLE },
  smallestOptions: { mean: floats([2], [1, 0.5]) },
  badValue: { operand: 'factor', value: 0 },
  randomCall: withChoices(build, chooseOptions, chooseBatches),
  tileCall: (spec, random) => build({ ...spec, mean: [] }, random),
});
