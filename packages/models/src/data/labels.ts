import { describe, invalidArgument } from '@loglik/core/backend';
import { invalidData } from '../fit/errors.js';
import { readColumn } from './table.js';

export type Label = number | string | boolean;

export interface Classes {
  /** Sorted. */
  readonly classes: Label[];
  /** Each row's place in `classes`. */
  readonly indices: Int32Array;
}

function readPlainLabels(op: string, given: readonly unknown[]): Label[] {
  let type: string | undefined;
  return Array.from(given, (entry, row) => {
    const lone: unknown = Array.isArray(entry) && entry.length === 1 ? entry[0] : entry;
    const label = typeof lone === 'bigint' && Number.isSafeInteger(Number(lone)) ? Number(lone) : lone;
    if (label == null || (typeof label === 'number' && !Number.isFinite(label)) || label === '')
      throw invalidData(
        op,
        `labels at row ${row} is missing (${describe(label)}); drop that row or fill it in`,
        row,
      );
    if (typeof label !== 'number' && typeof label !== 'string' && typeof label !== 'boolean') {
      const remedy = Array.isArray(label) ? '; give the class itself, not a one-hot row' : '';
      throw invalidArgument(
        op,
        `labels at row ${row} must be a number or a string, got ${describe(label)}${remedy}`,
      );
    }
    if (typeof label !== (type ??= typeof label))
      throw invalidArgument(
        op,
        `labels at row ${row} must be a ${type}, as row 0 is, got ${describe(label)}`,
      );
    return label;
  });
}

export async function readClasses(op: string, given: unknown): Promise<Classes> {
  const labels: ArrayLike<Label> & Iterable<Label> = Array.isArray(given)
    ? readPlainLabels(op, given)
    : await readColumn(op, 'labels', given);
  const classes = [...new Set(labels)].sort((a, b) => (a < b ? -1 : 1));
  const places = new Map(classes.map((label, i) => [label, i]));
  const indices = new Int32Array(labels.length);
  for (let i = 0; i < indices.length; i++) indices[i] = places.get(labels[i]!)!;
  return { classes, indices };
}
