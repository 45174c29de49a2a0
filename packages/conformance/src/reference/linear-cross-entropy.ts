import type { Dtype } from '@loglik/core';
import { allowanceOf, underflowOf } from '../expectation.js';
import { sizeOf } from '../host-array.js';
import { lossDtype, smallestPositive, spacingAtOne } from '../precision.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { crossEntropyOf } from './cross-entropy.js';
import { Reducer } from './loss.js';
import { UNSPECIFIED, type Estimate, type Outcome } from './outcome.js';
import { carriedProduct, product, transposed, type Dense } from './product.js';

/** The logits, and for each row the factor by which their rounding errors magnify those of its loss and gradient. */
function logitsOf(x: Dense, w: Dense, bias: Float64Array | undefined): [Float64Array, Float64Array] {
  const { data, scale } = product(x, w);
  const growth = new Float64Array(x.rows).fill(1);
  for (let row = 0, at = 0; row < x.rows; row++) {
    for (let c = 0; c < w.rows; c++, at++) {
      const offset = bias?.[c] ?? 0;
      data[at]! += offset;
      if (Number.isFinite(data[at]))
        growth[row] = Math.max(growth[row]!, 1 + (scale[at]! + Math.abs(offset)) / 4);
    }
  }
  return [data, growth];
}

/**
 * Widens the scale of the logits' gradient by its rounding to 16 bits, which comes before `factorOf` its row is
 * applied, and by underflow.
 */
function allowForRounding({ data, scale }: Estimate, dtype: Dtype, factorOf: (at: number) => number): void {
  const rounding = dtype === lossDtype(dtype) ? 0 : spacingAtOne(dtype) / 2;
  const least = dtype === 'float16' ? smallestPositive(dtype) : 0;
  const [allowance, underflow] = [allowanceOf(dtype), underflowOf(dtype)];
  for (let at = 0; at < data.length; at++) {
    if (scale[at]! > 0)
      scale[at]! += (rounding * Math.abs(data[at]!) + least * factorOf(at) + underflow) / allowance;
  }
}

export function linearCrossEntropyOf(call: TestCall): Outcome {
  const [input, projection, target] = [arrayAt(call, 0), arrayAt(call, 1), arrayAt(call, 2)];
  const { bias, reduction, wrt = ['input', 'projection', 'bias'] } = call.options;
  const { dtype } = input;
  const [rows, classes, features] = [sizeOf(target.shape), projection.shape[0]!, projection.shape[1]!];
  const x = { rows, columns: features, data: input.data };
  const w = { rows: classes, columns: features, data: projection.data };

  const [data, growth] = logitsOf(x, w, bias?.data);
  const logits = { shape: [...target.shape, classes], dtype: lossDtype(dtype), data };
  const { results, fault } = crossEntropyOf({ ...call, operands: [logits, target] }, growth);
  const {
    loss,
    grad: gradLogits,
    totalWeight,
  } = results as Record<'loss' | 'grad' | 'totalWeight', Estimate>;
  const isUnspecified = gradLogits.scale[0] === UNSPECIFIED || (fault !== undefined && classes === 0);

  const reducer = new Reducer(call, totalWeight.data[0]!);
  // A `gradOutput` for each row may be applied before the rounding.
  const isPerRow = reduction === 'none' && typeof call.gradOutput === 'object';
  allowForRounding(gradLogits, dtype, (at) =>
    Math.max(Math.abs(reducer.gradientScale(Math.floor(at / classes))), isPerRow ? 1 : 0),
  );

  const byRow = { rows, columns: classes, data: gradLogits.data };
  const byClass = transposed(byRow);
  const scalesByClass = transposed({ ...byRow, data: gradLogits.scale }).data;
  const counted = input.data.slice();
  for (let row = 0; row < rows; row++) {
    const isSkipped = gradLogits.scale
      .subarray(row * classes, (row + 1) * classes)
      .every((scale) => scale === 0);
    if (isSkipped) counted.fill(0, row * features, (row + 1) * features);
  }

  const shaped = (result: Estimate, shape: readonly number[]): Estimate => {
    if (isUnspecified) result.scale.fill(UNSPECIFIED);
    return { ...result, shape };
  };
  const overRows = (lines: Dense): Estimate => carriedProduct(byClass, scalesByClass, lines, dtype);
  const grad = wrt.includes('input')
    ? shaped(carriedProduct(byRow, gradLogits.scale, transposed(w), dtype), input.shape)
    : null;
  const gradProjection = wrt.includes('projection')
    ? shaped(overRows(transposed({ ...x, data: counted })), projection.shape)
    : null;
  const gradBias =
    bias && wrt.includes('bias')
      ? shaped(overRows({ rows: 1, columns: rows, data: new Float64Array(rows).fill(1) }), bias.shape)
      : null;
  return { results: { loss, grad, gradProjection, gradBias, totalWeight }, fault };
}
