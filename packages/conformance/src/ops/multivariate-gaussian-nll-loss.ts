import type { Dtype } from '@loglik/core';
import {
  CaseTable,
  shapes,
  withChoices,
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
import { floats, sizeOf } from '../host-array.js';
import { isDouble } from '../precision.js';
import type { Random } from '../random.js';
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
  const terms = estimate(input.shape.slice(0, -1), input.dtype);
  const grad = estimate(input.shape, input.dtype);
  const gradCovariance = { ...estimate(covariance.shape, covariance.dtype), hermitian: true };
  const reducer = new Reducer(call, sizeOf(terms.shape));
  const served = covariance.shape.length === 2 ? sizeOf(terms.shape) : 1;

  /** Fills in the vectors from `first` on that one covariance serves, and that covariance's gradient. */
  function evaluate(factor: Matrix, index: number, first: number): void {
    const logs = Float64Array.from({ length: n }, (_, i) => Math.log(factor.re[i * n + i]!));
    const halfLogDeterminant = sum(logs);
    const logScale = n + sumOfMagnitudes(logs);
    const inverse = invert(factor);
    const largestOfInverse = inverse.largestPart();
    const outer = new Matrix(n, n, false);
    const scales = new Sum();
    let magnitude = 0;
    const difference = new Matrix(n, 1, false);
    for (let vector = first; vector < first + served; vector++) {
      for (let i = 0; i < n; i++)
        difference.re[i] = input.data[vector * n + i]! - target.data[vector * n + i]!;
      const solved = solve(factor, difference).adjoint();
      const halfSquare = solved.times(difference).re[0]! / 2;
      terms.data[vector] = halfLogDeterminant + halfSquare + constant;
      terms.scale[vector] = logScale + halfSquare + constant;

      const scale = reducer.gradientScale(vector);
      const largest = solved.largestPart();
      for (let i = 0; i < n; i++) {
        grad.data[vector * n + i] = scale * solved.re[i]!;
        grad.scale[vector * n + i] = Math.abs(scale) * largest;
        outer.addRow(i, scale * solved.re[i]!, 0, solved, 0);
      }
      scales.add(scale);
      magnitude += Math.abs(scale) * (largestOfInverse + largest ** 2);
    }
    addResult(gradCovariance, index, inverse.scaled(scales.value).plus(outer, -1).scaled(0.5), magnitude / 2);
  }

  const places = Array.from({ length: batchSize(covariance) }, (_, index) => {
    const factor = factorize(readTriangle(covariance, index), jitter);
    const first = index * served;
    if (typeof factor !== 'number') {
      if (!reducer.isEmpty) evaluate(factor, index, first);
      return 0;
    }
    terms.data.fill(NaN, first, first + served);
    grad.data.fill(NaN, first * n, (first + served) * n);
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
  jitter?: number;
  full?: boolean;
  onFailure?: 'throw' | 'nan';
  info?: boolean;
}

function build(spec: MultivariateSpec, random: Random): TestCall {
  const { shape, dtype, shared, jitter, full, onFailure, info } = spec;
  const n = shape.at(-1)!;
  const operands = [
    random.array(shape, dtype, -2, 2),
    random.array(shape, dtype, -2, 2),
    randomTriangle({ shape: shared ? [n, n] : [...shape, n], dtype }, random),
  ];
  return { ...lossCall(spec, random, shape.slice(0, -1), operands, { jitter, full, onFailure }), info };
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

export const multivariateGaussianNllLoss = lossOp('multivariateGaussianNllLoss', {
  gradients: ['grad', 'gradCovariance'],
  dtypes: DTYPES,
  layout: 'matrices',
  isComposed: true,
  reference,
  cases,
  smallest: { input: floats([2], [0.5, -1]), target: floats([2], [1, 0]), covariance: SMALLEST_TRIANGLE },
  badValue: { operand: 'covariance', value: -1 },
  randomCall: withChoices(
    build,
    (choose, spec) => ({ ...vectorsOf(spec), shared: choose.below(2) === 0 }),
    chooseOptions,
  ),
  tileCall: (spec, random) => build(vectorsOf(spec), random),
});
