import csv from '../../data/digits.csv';
import { parseTable } from './table.js';
import { rowsOf } from './vectors.js';

export const CLASSES = 10;
/** 64 pixels from 0 to 1, and a constant 1. */
export const FEATURES = 65;

export interface Digits {
  features: number[][];
  labels: number[];
}

const digitsOf = (rows: number[][]): Digits => ({
  features: rows.map((row) => [...row.slice(0, -1).map((pixel) => pixel / 16), 1]),
  labels: rows.map((row) => row.at(-1)!),
});

const table = parseTable(csv);
export const train = digitsOf(table.slice(0, 1437));
export const test = digitsOf(table.slice(1437));

/** Says how many test digits get their highest logit in the right class. */
export function scoreTest(logits: Float32Array | Float64Array): string {
  const right = rowsOf(logits, CLASSES).filter((row, i) => row.indexOf(Math.max(...row)) === test.labels[i]);
  return `${right.length} of ${test.labels.length} test digits right`;
}
