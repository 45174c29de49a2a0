import { arrayAt, type Call } from '../call.js';
import { ClassLayout } from './class-layout.js';
import { INEXACT, estimate, exponentialGrowth, type Outcome } from './outcome.js';
import { Sum, sum, sumOfMagnitudes } from './sum.js';

/** Turns logits into log-probabilities. A row that is all masked, or holds +Infinity or NaN, becomes NaN. */
export function normalizeRow(row: Float64Array): void {
  let largest = -Infinity;
  for (let c = 0; c < row.length; c++) largest = Math.max(largest, row[c]!);
  const total = new Sum();
  for (let c = 0; c < row.length; c++) total.add(Math.exp(row[c]! - largest));
  const logTotal = Math.log(total.value);
  for (let c = 0; c < row.length; c++) row[c] = row[c]! - largest - logTotal;
}

export function logSoftmax(call: Call): Outcome {
  const input = arrayAt(call, 0);
  const layout = new ClassLayout(input.shape, call.options.axis);
  const result = estimate(input.shape, input.dtype);
  const row = new Float64Array(layout.classes);
  for (let position = 0; position < layout.positions; position++) {
    layout.readRow(input, position, row);
    normalizeRow(row);
    for (let c = 0; c < row.length; c++) result.data[layout.index(position, c)] = row[c]!;
  }
  for (let i = 0; i < result.data.length; i++) result.scale[i] = 1 + Math.abs(result.data[i]!);
  return { results: { result } };
}

export function logSoftmaxBackward(call: Call): Outcome {
  const [gradOutput, output] = [arrayAt(call, 0), arrayAt(call, 1)];
  const layout = new ClassLayout(output.shape, call.options.axis);
  const result = estimate(output.shape, output.dtype);
  const row = new Float64Array(layout.classes);
  for (let position = 0; position < layout.positions; position++) {
    layout.readRow(gradOutput, position, row);
    const total = sum(row);
    const magnitude = sumOfMagnitudes(row);
    for (let c = 0; c < layout.classes; c++) {
      const index = layout.index(position, c);
      const logProbability = output.data[index]!;
      const probability = Math.exp(logProbability);
      result.data[index] = row[c]! - probability * total;
      result.scale[index] =
        Math.abs(row[c]!) + probability * magnitude * exponentialGrowth(logProbability) + INEXACT;
    }
  }
  return { results: { result } };
}
