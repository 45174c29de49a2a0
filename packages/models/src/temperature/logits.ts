import { invalidArgument } from '@loglik/core/backend';
import { type Numbers, readNumbers } from '../data/numbers.js';
import { refuseValue, type Table } from '../data/table.js';
import { counted, invalidData } from '../fit/errors.js';

export const OP = 'fitTemperature';

export interface Logits extends Table {
  readonly labels: Int32Array;
  /** The mean lead of a row's greatest logit over the next. The values are measured from that one, in this unit. */
  readonly unit: number;
  /** Whether the loss falls for ever as the temperature does. */
  readonly isAlwaysRight: boolean;
  /** Whether it falls for ever as the temperature rises. */
  readonly isNoBetterThanChance: boolean;
}

function survey(logits: Numbers, { rows, columns, values }: Table, labels: Int32Array): Logits {
  let [leads, advantage, isAlwaysRight] = [0, 0, true];
  for (let i = 0; i < rows; i++) {
    const row = values.subarray(i * columns, (i + 1) * columns);
    let [top, next, sum, count] = [-Infinity, -Infinity, 0, 0];
    for (let c = 0; c < columns; c++) {
      const logit = row[c]!;
      if (!(logit < Infinity)) refuseValue(OP, 'logits', logits, i * columns + c, 'finite, or -Infinity');
      if (logit > next) {
        next = Math.min(logit, top);
        top = Math.max(logit, top);
      }
    }
    if (row[labels[i]!] === -Infinity)
      throw invalidData(OP, `the label at row ${i}, ${labels[i]}, has the logit -Infinity`, i);
    for (let c = 0; c < columns; c++) {
      if (row[c] === -Infinity) continue;
      sum += row[c]! -= top;
      count++;
    }
    if (count > 1) leads += top - next || -sum / count;
    advantage += row[labels[i]!]! - sum / count;
    isAlwaysRight &&= row[labels[i]!] === 0;
  }
  const unit = leads / rows || 1;
  for (let at = 0; at < values.length; at++) values[at]! /= unit;
  return { rows, columns, values, labels, unit, isAlwaysRight, isNoBetterThanChance: advantage <= 0 };
}

export async function readLogits(givenLogits: unknown, givenLabels: unknown): Promise<Logits> {
  const [logits, labels] = await Promise.all([
    readNumbers(OP, 'logits', givenLogits),
    readNumbers(OP, 'labels', givenLabels),
  ]);
  const columns = logits.shape.at(-1) ?? 0;
  const rows = logits.values.length / columns;
  if (logits.shape.length < 2 || columns < 2 || rows === 0) {
    const remedy =
      columns === 1 || logits.shape.length === 1 ? '; write a yes-or-no logit as [0, logit]' : '';
    throw invalidArgument(
      OP,
      `logits must be rows with at least 2 classes, got the shape [${logits.shape.join(', ')}]${remedy}`,
    );
  }
  if (labels.values.length !== rows)
    throw invalidArgument(
      OP,
      `labels has ${counted(labels.values.length, 'value')}, and logits has ${counted(rows, 'row')}`,
    );
  const bad = labels.values.findIndex((label) => !Number.isInteger(label) || label < 0 || label >= columns);
  if (bad >= 0)
    refuseValue(OP, 'labels', { ...labels, shape: [rows] }, bad, `a class from 0 to ${columns - 1}`);
  return survey(logits, { rows, columns, values: logits.values }, new Int32Array(labels.values));
}
