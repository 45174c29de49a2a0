import type { Dtype } from '@loglik/core';
import {
  CaseTable,
  broadcasts,
  shapes,
  withChoices,
  withRandomOnes,
  type Case,
  type Row,
  type Rows,
  type Spec,
  type Topic,
} from '../cases/case.js';
import {
  addLossOptionCases,
  chooseLossOptions,
  everyReduction,
  lossCall,
  zeroDivisors,
  type LossSpec,
} from '../cases/loss.js';
import { SMALLEST_TRIANGLE, plantFailures, randomTriangle, scaleOperand } from '../cases/matrices.js';
import { broadcastShapes, floats, sameShape, type Shape } from '../host-array.js';
import { isDouble } from '../precision.js';
import { Random } from '../random.js';
import { Batch } from '../reference/batch.js';
import { Reducer } from '../reference/loss.js';
import {
  addResult,
  batchShape,
  batchSize,
  failures,
  markFailed,
  readTriangle,
} from '../reference/matrix-batch.js';
import { Matrix, factorize, invert, solve } from '../reference/matrix.js';
import { estimate, type Outcome } from '../reference/outcome.js';
import { HALF_LOG_TWO_PI } from '../reference/scalars.js';
import { Sum, sum, sumOfMagnitudes } from '../reference/sum.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { lossOp } from '../tested-op.js';

function reference(call: TestCall): Outcome {
  const [input, target, covariance] = [arrayAt(call, 0), arrayAt(call, 1), arrayAt(call, 2)];
  const { jitter, full = false } = call.options;
  const n = input.shape.at(-1)!;
  const constant = full ? n * HALF_LOG_TWO_PI : 0;
  const batch = new Batch([input, 1], [target, 1], [covariance, 2]);
  const [inputs, targets] = [batch.indices(input, 1), batch.indices(target, 1)];
  const terms = estimate(batch.shape, input.dtype);
  const grad = estimate(input.shape, input.dtype);
  const gradCovariance = { ...estimate(covariance.shape, covariance.dtype), hermitian: true };
  const reducer = new Reducer(call, batch.size);
  const served = Array.from({ length: batchSize(covariance) }, (): number[] => []);
  batch.indices(covariance, 2).forEach((index, vector) => served[index]!.push(vector));

  /** Fills in the vectors that one covariance serves, and that covariance's gradient. */
  function evaluate(factor: Matrix, index: number): void {
    const logs = Float64Array.from({ length: n }, (_, i) => Math.log(factor.re[i * n + i]!));
    const halfLogDeterminant = sum(logs);
    const logScale = n + sumOfMagnitudes(logs);
    const inverse = invert(factor);
    const largestOfInverse = inverse.largestPart();
    const outer = new Matrix(n, n, false);
    const scales = new Sum();
    let magnitude = 0;
    const difference = new Matrix(n, 1, false);
    for (const vector of served[index]!) {
      const start = inputs[vector]! * n;
      for (let i = 0; i < n; i++)
        difference.re[i] = input.data[start + i]! - target.data[targets[vector]! * n + i]!;
      const solved = solve(factor, difference).adjoint();
      const halfSquare = solved.times(difference).re[0]! / 2;
      terms.data[vector] = halfLogDeterminant + halfSquare + constant;
      terms.scale[vector] = logScale + halfSquare + constant;

      const scale = reducer.gradientScale(vector);
      const largest = solved.largestPart();
      for (let i = 0; i < n; i++) {
        grad.data[start + i]! += scale * solved.re[i]!;
        grad.scale[start + i]! += Math.abs(scale) * largest;
        outer.addRow(i, scale * solved.re[i]!, 0, solved, 0);
      }
      scales.add(scale);
      magnitude += Math.abs(scale) * (largestOfInverse + largest ** 2);
    }
    addResult(gradCovariance, index, inverse.scaled(scales.value).plus(outer, -1).scaled(0.5), magnitude / 2);
  }

  const places = served.map((vectors, index) => {
    const factor = factorize(readTriangle(covariance, index), jitter);
    if (typeof factor !== 'number') {
      if (!reducer.isEmpty) evaluate(factor, index);
      return 0;
    }
    for (const vector of vectors) {
      terms.data[vector] = NaN;
      grad.data.fill(NaN, inputs[vector]! * n, (inputs[vector]! + 1) * n);
    }
    markFailed(gradCovariance, index);
    return factor;
  });
  const failed = failures(batchShape(covariance), places, call.options);
  const loss = reducer.loss(
    terms,
    places.some((place) => place !== 0),
  );
  return { results: { loss, grad, gradCovariance }, ...failed };
}

/** `shape` is the input's. */
interface MultivariateSpec extends LossSpec {
  shared?: boolean;
  /** The batches of the other two operands. Default: the input's, or no batch for a `shared` covariance. */
  targets?: Shape;
  covariances?: Shape;
  jitter?: number;
  full?: boolean;
  onFailure?: 'throw' | 'nan';
  info?: boolean;
}

function build(spec: MultivariateSpec, random: Random): TestCall {
  const { shape, dtype, shared, jitter, full, onFailure, info } = spec;
  const [n, means] = [shape.at(-1)!, shape.slice(0, -1)];
  const { targets = means, covariances = shared ? [] : means } = spec;
  const vectors = [targets, covariances].reduce(broadcastShapes, means);
  const operands = [
    random.array(shape, dtype, -2, 2),
    random.array([...targets, n], dtype, -2, 2),
    randomTriangle({ shape: [...covariances, n, n], dtype }, random),
  ];
  return { ...lossCall(spec, random, vectors, operands, { jitter, full, onFailure }), info };
}

function chooseOptions(choose: Random, spec: MultivariateSpec): Partial<MultivariateSpec> {
  return {
    ...chooseLossOptions(choose, spec),
    delivery: choose.pick([undefined, undefined, 'fresh', 'host']),
    jitter: choose.pick([undefined, 0.25]),
    full: choose.pick([undefined, true]),
    info: choose.pick([undefined, true]),
  };
}

const shared = (...list: number[][]): Row<MultivariateSpec>[] =>
  list.map((shape) => ({ shape, shared: true }));

const SWEEP: Rows<MultivariateSpec> = {
  quick: [...shapes([1], [6], [2, 3, 4], [3, 33], [70]), ...shared([5, 3], [2, 40, 9])],
  default: [
    ...shapes([300, 1], [67, 2], [2003, 4], [19, 8], [7, 16], [5, 17], [3, 32], [2, 64], [2, 65], [129]),
    ...shared([1, 4], [300, 1], [5003, 4], [33, 31], [64, 32], [130, 33], [3, 70], [9, 130]),
  ],
  full: [...shapes([8009, 3], [140, 33], [300]), ...shared([40009, 2], [300, 200])],
};

const REGIMES = [...shapes([7, 3], [7, 40]), ...shared([4, 5])];

const batches = (means: Shape, targets: Shape, covariances: Shape, n = 3): Row<MultivariateSpec> => ({
  shape: [...means, n],
  targets,
  covariances,
});

/** Covariances that vary along the outer axis, the inner one, and both with a shared one between. */
const GROUPED = [
  batches([3, 1], [5], [3, 1]),
  batches([5, 3], [5, 1], [3]),
  batches([2, 1, 3], [5, 1], [2, 1, 3]),
];

const BROADCASTS: Rows<MultivariateSpec> = {
  quick: [
    batches([1], [3], [], 2),
    batches([], [], [4]),
    batches([2, 1], [37], [2, 1], 33),
    batches([3, 17], [3, 1], [3, 1], 5),
  ],
  default: [
    ...broadcasts([2, 3]).flatMap((means) =>
      broadcasts([2, 3]).flatMap((covariances) =>
        [[], [2, 3]].map((targets) => batches(means, targets, covariances)),
      ),
    ),
    batches([], [], [1, 1]),
    batches([4], [4], [1]),
    batches([3, 1], [2003], [3, 1], 2),
    batches([301, 1], [3], [301, 1], 4),
    batches([2, 301], [301], [301], 1),
    batches([5, 1], [67], [5, 1], 16),
    batches([19, 2], [19, 1], [2], 70),
    // Points and their means, either way round, which a loss alone may take as Mahalanobis distances.
    batches([], [41], [], 9),
    batches([2, 3, 19], [2, 3, 1], [2, 3, 1], 1),
    batches([23, 1], [3], [3], 7),
    batches([3, 1, 1], [4, 5], [3, 1, 1], 64),
    batches([2, 1, 1], [17], [2, 3, 1], 4),
  ],
  full: [
    batches([10, 1], [1797], [10, 1], 16),
    batches([3, 1], [130], [3, 1], 130),
    batches([8009, 2], [2], [8009, 1], 2),
  ],
};

const EMPTY_BROADCASTS = [
  batches([3, 1], [0], [3, 1]),
  batches([1], [1], [0]),
  batches([0, 1], [2], [2]),
  batches([2], [0, 1], []),
  batches([3, 1], [2], [3, 1], 0),
];

const FAILING_BROADCASTS: Rows<MultivariateSpec> = {
  quick: [batches([7, 1], [5], [7, 1]), batches([2, 7], [2, 1], [7])],
  default: everyReduction([
    batches([5], [5], [7, 1]),
    batches([7, 3], [3], [7, 1], 40),
    batches([7, 1], [17], [7, 1]),
    batches([7, 1], [0], [7, 1]),
  ]),
};

function chooseBatches(choose: Random, spec: Spec): Partial<MultivariateSpec> {
  const [batch, n] = [spec.shape.slice(0, -2), spec.shape.at(-1)!];
  const some = (): Shape => withRandomOnes(choose, batch).slice(choose.below(2));
  return choose.pick([
    batches(batch, batch, batch, n),
    batches(batch, batch, [], n),
    batches(some(), some(), some(), n),
  ]);
}

/** Covariances near an end of the range, with vectors of a matching size. */
function extremeCovariance(sign: 1 | -1): Topic<MultivariateSpec> {
  return {
    edit(call, { dtype }) {
      const exponent = sign * (isDouble(dtype) ? 960 : 100);
      call.operands.forEach((_, place) => scaleOperand(call, place === 2 ? exponent : exponent / 2, place));
    },
  };
}

const DTYPES: Dtype[] = ['float32', 'float64'];

function cases(): Case[] {
  const table = new CaseTable(DTYPES, build);
  const edit = (call: TestCall): void => plantFailures(arrayAt(call, 2), [-1, NaN, Infinity]);
  const noDivisor: Rows<MultivariateSpec> = {
    quick: REGIMES.flatMap((row) => zeroDivisors(row).quick),
    default: [
      ...REGIMES.flatMap((row) => zeroDivisors(row).default),
      { shape: [0, 3], shared: true, emptyMean: 'zero' },
    ],
  };
  addLossOptionCases(table, { shape: [6, 3] }, { shape: [0, 3] });
  addLossOptionCases(table, { shape: [6, 3], shared: true }, { shape: [0, 3], shared: true });
  return table
    .add('sweep', SWEEP, { with: chooseOptions })
    .add('broadcast', BROADCASTS, { with: chooseOptions })
    .add(
      'broadcast, scaled',
      { quick: everyReduction(GROUPED) },
      { with: (choose, { dtype }) => ({ gradOutput: choose.pick([dtype, 'float32', 'bfloat16']) }) },
    )
    .add('broadcast, divisor 0', zeroDivisors(GROUPED[0]!), { isOrdinary: false })
    .add('broadcast, empty', { default: everyReduction(EMPTY_BROADCASTS) }, { with: { info: true } })
    .add('broadcast, bad pivots', FAILING_BROADCASTS, { with: { onFailure: 'nan', info: true }, edit })
    .add('broadcast, bad pivots', FAILING_BROADCASTS, { edit })
    .add(
      'no dimensions',
      { default: everyReduction([...shapes([3, 0], [0]), ...shared([3, 0])]) },
      { with: { info: true } },
    )
    .add('determinant underflows', { default: shapes([2, 40]) }, { edit: (call) => scaleOperand(call, -40) })
    .add('determinant overflows', { default: shapes([2, 40]) }, { edit: (call) => scaleOperand(call, 40) })
    .add('tiny entries', { default: REGIMES }, extremeCovariance(-1))
    .add('huge entries', { default: REGIMES }, extremeCovariance(1))
    .add('bad pivots, divisor 0', noDivisor, { with: { onFailure: 'nan' }, edit })
    .add('bad pivots, divisor 0', noDivisor, { edit })
    .add(
      'bad pivots',
      { quick: REGIMES, default: everyReduction(REGIMES) },
      { with: { onFailure: 'nan', info: true }, edit },
    )
    .add('bad pivots', { quick: REGIMES, default: everyReduction(REGIMES) }, { edit }).cases;
}

/** The generic tests give the covariances' shape. */
const vectorsOf = (spec: Spec): Spec => ({ ...spec, shape: spec.shape.slice(0, -1) });

/** Vectors of one shape need no broadcast, if they have one covariance or one each. */
function hasBroadcast(call: TestCall): boolean {
  const [input, target, covariance] = [arrayAt(call, 0), arrayAt(call, 1), arrayAt(call, 2)];
  const isPaired = covariance.shape.length === 2 || sameShape(covariance.shape.slice(0, -1), input.shape);
  return !(isPaired && sameShape(input.shape, target.shape));
}

export const multivariateGaussianNllLoss = lossOp('multivariateGaussianNllLoss', {
  gradients: ['grad', 'gradCovariance'],
  dtypes: DTYPES,
  layout: 'matrices',
  isComposed: true,
  reference,
  cases,
  smallest: { input: floats([2], [0.5, -1]), target: floats([2], [1, 0]), covariance: SMALLEST_TRIANGLE },
  kernel: {
    name: 'scaledSum',
    sample: build({ dtype: 'float32', ...batches([1], [2], []) }, new Random('')),
    isUsedBy: hasBroadcast,
  },
  badValue: { operand: 'covariance', value: -1 },
  randomCall: withChoices(build, chooseBatches, chooseOptions),
  tileCall: (spec, random) => build(vectorsOf(spec), random),
});
