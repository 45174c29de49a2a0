import type { GaussianProcessKernel } from '@loglik/core';
import { CaseTable, around, shapes, withChoices, type Case, type Row } from '../cases/case.js';
import {
  KERNEL_DTYPES,
  KERNEL_KINDS,
  STATIONARY_KINDS,
  farPoints,
  randomKernel,
  repeatPoints,
  type KernelKind,
} from '../cases/kernels.js';
import {
  addLossOptionCases,
  chooseLossOptions,
  everyReduction,
  lossCall,
  type LossSpec,
} from '../cases/loss.js';
import { floats, isHostArray, sizeOf, type HostArray, type Shape } from '../host-array.js';
import type { Random } from '../random.js';
import { kernelOf, pointsOf } from '../reference/kernel.js';
import { Reducer } from '../reference/loss.js';
import { failures } from '../reference/matrix-batch.js';
import { Matrix, factorize, invert, solve } from '../reference/matrix.js';
import { INEXACT, estimate, type Outcome } from '../reference/outcome.js';
import { HALF_LOG_TWO_PI } from '../reference/scalars.js';
import { sum, sumOfMagnitudes } from '../reference/sum.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { lossOp } from '../tested-op.js';

function reference(call: TestCall): Outcome {
  const [values, points] = [arrayAt(call, 0), arrayAt(call, 1)];
  const { noise = 0, jitter, full } = call.options;
  const { shape, dtype } = values;
  const [batch, n, features] = [shape.slice(0, -1), shape.at(-1)!, points.shape.at(-1)!];
  const kernel = kernelOf(call.operands[2] as GaussianProcessKernel, features);
  const origin = new Float64Array(features);
  const [terms, grad] = [estimate(batch, dtype), estimate(shape, dtype)];
  const gradKernel = estimate([kernel(origin, origin).slopes.length], dtype);
  const gradNoise = estimate(isHostArray(noise) ? noise.shape : [], dtype);
  const noisePlace = (at: number): number => (gradNoise.shape.length > 0 ? at : 0);
  const reducer = new Reducer(call, sizeOf(batch));

  function evaluate(index: number): number {
    const start = index * n;
    const rows = pointsOf(points.data.subarray(start * features), n, features);
    const entries = rows.map((a, i) => rows.slice(0, i + 1).map((b) => kernel(a, b)));
    const covariance = new Matrix(n, n, false);
    const rowScales = new Float64Array(n);
    entries.forEach((row, i) => {
      row.forEach(({ value, scale }, j) => {
        covariance.re[i * n + j] = value;
        rowScales[i]! += scale;
        if (j < i) rowScales[j]! += scale;
      });
      covariance.re[i * n + i]! += isHostArray(noise) ? noise.data[noisePlace(start + i)]! : noise;
    });
    const factor = factorize(covariance, jitter);
    if (typeof factor === 'number') {
      terms.data[index] = NaN;
      gradKernel.data.fill(NaN);
      for (let at = start; at < start + n; at++) grad.data[at] = gradNoise.data[noisePlace(at)] = NaN;
      return factor;
    }
    if (reducer.isEmpty) return 0;

    const y = new Matrix(n, 1, false);
    y.re.set(values.data.subarray(start, start + n));
    const [inverse, solved] = [invert(factor), solve(factor, y)];
    // The covariance's own rounding is magnified by about its condition number.
    const growth = 1 + (Math.max(0, ...rowScales) * inverse.largestPart()) / 64;
    const logs = Float64Array.from(rows, (_, i) => Math.log(factor.re[i * n + i]!));
    const halfSquare = sum(y.re.map((value, i) => value * solved.re[i]!)) / 2;
    const constant = full ? n * HALF_LOG_TWO_PI : 0;
    terms.data[index] = sum(logs) + halfSquare + constant;
    terms.scale[index] = growth * (n + halfSquare) + sumOfMagnitudes(logs) + constant;

    const scale = reducer.gradientScale(index);
    const largest = solved.largestPart();
    entries.forEach((row, i) => {
      grad.data[start + i] = scale * solved.re[i]!;
      grad.scale[start + i] = Math.abs(scale) * growth * largest + INEXACT;
      row.forEach(({ slopes }, j) => {
        const [ofInverse, outer] = [inverse.re[i * n + j]!, solved.re[i]! * solved.re[j]!];
        const share = i === j ? scale / 2 : scale;
        const weight = share * (ofInverse - outer);
        const weightScale = Math.abs(share) * (Math.abs(ofInverse) + Math.abs(outer));
        slopes.forEach((slope, p) => {
          gradKernel.data[p]! += weight * slope;
          // Terms of mixed signs err by far less than their magnitudes' sum.
          gradKernel.scale[p]! += (Math.sqrt(growth) * weightScale * Math.abs(slope)) / 8 + INEXACT;
        });
        if (i !== j) return;
        gradNoise.data[noisePlace(start + i)]! += weight;
        gradNoise.scale[noisePlace(start + i)]! +=
          growth * (weightScale + Math.abs(share * largest * solved.re[i]!));
      });
    });
    return 0;
  }

  const places = Array.from({ length: sizeOf(batch) }, (_, index) => evaluate(index));
  const loss = reducer.loss(
    terms,
    places.some((place) => place !== 0),
  );
  return { results: { loss, grad, gradKernel, gradNoise }, ...failures(batch, places, call.options) };
}

/** `shape` is that of the points. */
interface ProcessSpec extends LossSpec {
  kernel?: KernelKind;
  /** Default: a number. With none, there is `jitter`. */
  noise?: 'scalar' | 'each' | 'none';
  full?: boolean;
  onFailure?: 'throw' | 'nan';
  info?: boolean;
}

function build(spec: ProcessSpec, random: Random): TestCall {
  const { shape, dtype, kernel = 'matern52', full, onFailure, info } = spec;
  const valueShape = shape.slice(0, -1);
  const variances = (of: Shape): HostArray => random.array(of, dtype, 0.5, 1);
  const diagonal = {
    number: { noise: 0.75 },
    scalar: { noise: variances([]), jitter: 0.125 },
    each: { noise: variances(valueShape) },
    none: { jitter: 0.5 },
  }[spec.noise ?? 'number'];
  const operands = [
    random.array(valueShape, dtype, -2, 2),
    random.array(shape, dtype, -2, 2),
    randomKernel(kernel, shape.at(-1)!, random),
  ];
  return { ...lossCall(spec, random, shape.slice(0, -2), operands, { ...diagonal, full, onFailure }), info };
}

function chooseOptions(choose: Random, spec: ProcessSpec): Partial<ProcessSpec> {
  return {
    ...chooseLossOptions(choose, spec),
    delivery: choose.pick([undefined, undefined, 'fresh', 'host']),
    // The reference holds every entry's derivatives.
    kernel: choose.pick(spec.shape.at(-2)! > 100 ? KERNEL_KINDS.slice(0, -1) : KERNEL_KINDS),
    noise: choose.pick([undefined, 'scalar', 'each', 'none']),
    full: choose.pick([undefined, true]),
    info: choose.pick([undefined, true]),
  };
}

const ofEach = (kinds: readonly KernelKind[], shape: Shape): Row<ProcessSpec>[] =>
  kinds.map((kernel) => ({ shape, kernel }));

/** The middle process's noise is negative at its third point from the end. */
function plantFailure(call: TestCall, { shape }: ProcessSpec): void {
  (call.options.noise as HostArray).data[((shape[0]! >> 1) + 1) * shape[1]! - 3] = -1000;
}

function cases(): Case[] {
  const table = new CaseTable(KERNEL_DTYPES, build);
  const regimes = { quick: shapes([5, 6, 2]), default: shapes([37, 9, 1], [3, 70, 2], [2, 150, 2]) };
  addLossOptionCases(table, { shape: [3, 5, 2] }, { shape: [0, 5, 2] });
  return table
    .add('kernels', { quick: ofEach(KERNEL_KINDS, [6, 3]), default: ofEach(KERNEL_KINDS, [3, 21, 1]) })
    .add(
      'sweep',
      {
        quick: shapes([1, 1], [2, 2, 3, 2], [2, 4, 2], [7, 2], [19, 7, 3], [2, 40, 4], [130, 2]),
        default: shapes(
          ...around(4, 8, 16, 32, 64, 96).map((n) => [3, n, 2]),
          [301, 5, 1],
          [20, 64, 4],
          [12, 100],
          [260, 8],
        ),
        full: shapes([520, 3], [5, 200, 2], [5003, 4, 2]),
      },
      { with: chooseOptions },
    )
    .add(
      'empty',
      { default: everyReduction(shapes([0, 2], [3, 0, 2], [2, 4, 0])) },
      { with: { noise: 'each' } },
    )
    .add(
      'points that coincide',
      { default: ofEach(KERNEL_KINDS, [2, 9, 2]) },
      { edit: (call) => repeatPoints(arrayAt(call, 1)) },
    )
    .add(
      'far from the origin',
      { default: ofEach(STATIONARY_KINDS, [19, 2]) },
      { edit: (call) => (call.operands[1] = farPoints(arrayAt(call, 1))) },
    )
    .add('failure', regimes, { with: { noise: 'each' }, edit: plantFailure })
    .add('failure', regimes, {
      with: { noise: 'each', onFailure: 'nan', info: true, reduction: 'none' },
      edit: plantFailure,
    })
    .add('failure', regimes, {
      with: { noise: 'each', onFailure: 'nan', normalizer: 0, emptyMean: 'zero' },
      edit: plantFailure,
    }).cases;
}

export const gaussianProcessLoss = lossOp('gaussianProcessLoss', {
  gradients: ['grad', 'gradKernel', 'gradNoise'],
  dtypes: KERNEL_DTYPES,
  layout: 'points',
  reference,
  cases,
  smallest: { values: floats([2], [0.5, -1]), points: floats([2, 1], [0, 1]) },
  smallestKernel: { type: 'rbf' },
  smallestOptions: { noise: floats([], [0.5]) },
  badValue: { operand: 'points', value: NaN, blames: 'covariance holds NaN' },
  randomCall: withChoices(
    build,
    (choose, { shape }) => ({ shape: [...shape.slice(-2), 1 + choose.below(4)] }),
    chooseOptions,
  ),
  tileCall: (spec, random) => build({ ...spec, noise: 'each' }, random),
});
