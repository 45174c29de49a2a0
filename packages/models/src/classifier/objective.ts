import type { Backend } from '@loglik/core';
import type { Classes } from '../data/labels.js';
import type { Table } from '../data/table.js';
import { compute, FLOATS, type Floats, operand, type Precision, type Resident } from '../fit/device.js';
import type { Evaluation } from '../optimize/line-search.js';
import { classCounts } from './class-weights.js';
import { featuresOf } from './features.js';

export interface Problem {
  readonly k: Backend;
  readonly dtype: Precision;
  readonly x: Table;
  readonly labels: Classes;
  readonly classWeights: Float64Array;
  readonly l2: number;
}

/** On the columns as (x - centres) / scales. */
export interface Coefficients {
  readonly weights: Floats;
  readonly bias: Float64Array;
  /** The part of the objective that is the penalty. */
  readonly penalty: number;
}

/**
 * The penalised cross-entropy, in coordinates where a typical curvature is the identity: the weights, whitened by the
 * columns' Gram matrix, and then the bias. With two classes the first one's stay 0, as in scikit-learn.
 */
export interface Objective {
  readonly centres: Float64Array;
  readonly scales: Float64Array;
  readonly start: Float64Array;
  readonly totalWeight: number;
  coefficientsAt(place: Float64Array): Promise<Coefficients>;
  evaluate(place: Float64Array): Promise<Evaluation>;
}

/** About the chance that a fitted model gives to the wrong classes. It sets the loss's curvature beside the penalty's. */
const TYPICAL_DOUBT = 0.2;

export async function objectiveOf(problem: Problem, resident: Resident): Promise<Objective> {
  const { k, dtype, x, labels, classWeights, l2 } = problem;
  const { columns } = x;
  const classes = labels.classes.length;
  const [shape, size] = [[classes, columns], classes * columns];
  const totals = classCounts(labels).map((count, c) => count * classWeights[c]!);
  const totalWeight = totals.reduce((sum, each) => sum + each);
  const curvature = (totalWeight * TYPICAL_DOUBT) / classes;
  const biasScale = Math.sqrt(curvature);
  const features = await featuresOf(k, dtype, x, curvature, l2, resident);
  const { centres, scales, penalties, input, shifts, factors, whitener } = features;
  const target = resident.upload(labels.indices);
  const weight = classWeights.some((each) => each !== 1)
    ? resident.upload(operand(dtype, classWeights))
    : undefined;

  const logs = totals.map(Math.log);
  const base = classes === 2 ? logs[0]! : logs.reduce((sum, each) => sum + each) / classes;
  const start = new Float64Array(size + classes);
  start.set(
    logs.map((log) => (log - base) * biasScale),
    size,
  );

  async function mixed(values: Floats, transposeB: boolean): Promise<Floats> {
    if (!whitener) return values;
    return (await compute(k, () => [k.matmul(operand(dtype, values, shape), whitener, { transposeB })]))[0];
  }

  async function coefficientsAt(place: Float64Array): Promise<Coefficients> {
    const weights = await mixed(place.subarray(0, size), false);
    let penalty = 0;
    for (let at = 0; at < size; at += columns)
      for (let j = 0; j < columns; j++) penalty += (penalties[j]! * weights[at + j]! ** 2) / 2;
    return { weights, bias: place.subarray(size).map((value) => value / biasScale), penalty };
  }

  async function evaluate(place: Float64Array): Promise<Evaluation> {
    const { weights, bias, penalty } = await coefficientsAt(place);
    const projection = new FLOATS[dtype](size);
    for (let c = 0; c < classes; c++) {
      for (let j = 0, at = c * columns; j < columns; j++, at++) {
        projection[at] = weights[at]! * factors[j]!;
        bias[c]! -= projection[at]! * shifts[j]!;
      }
    }
    const [[loss], byWeights, byBias] = await compute(k, () => {
      const options = {
        bias: operand(dtype, bias),
        weight,
        reduction: 'sum',
        wrt: ['projection', 'bias'],
      } as const;
      const result = k.linearCrossEntropyWithGrad(input, { data: projection, shape }, target, options);
      return [result.loss, result.gradProjection, result.gradBias!];
    });
    for (let c = 0; c < classes; c++)
      for (let j = 0, at = c * columns; j < columns; j++, at++)
        byWeights[at] =
          (byWeights[at]! - byBias[c]! * shifts[j]!) * factors[j]! + penalties[j]! * weights[at]!;
    const gradient = new Float64Array(size + classes);
    gradient.set(await mixed(byWeights, true));
    byBias.forEach((slope, c) => (gradient[size + c] = slope / biasScale));
    if (classes === 2) gradient.fill(0, 0, columns)[size] = 0;
    return { value: loss! + penalty, gradient };
  }

  return { centres, scales, start, totalWeight, coefficientsAt, evaluate };
}
