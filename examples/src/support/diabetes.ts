import csv from '../../data/diabetes.csv';
import { parseTable } from './table.js';

export interface Patients {
  features: number[][];
  /** The progression of the disease after a year. */
  responses: number[];
}

function standardise(rows: number[][]): number[][] {
  const columnMeans = (table: number[][]): number[] =>
    table[0]!.map((_, column) => table.reduce((sum, row) => sum + row[column]!, 0) / table.length);
  const means = columnMeans(rows);
  const centred = rows.map((row) => row.map((value, column) => value - means[column]!));
  const variances = columnMeans(centred.map((row) => row.map((value) => value * value)));
  return centred.map((row) => row.map((value, column) => value / Math.sqrt(variances[column]!)));
}

const patientsOf = (rows: number[][]): Patients => ({
  features: rows.map((row) => row.slice(0, -1)),
  responses: rows.map((row) => row.at(-1)!),
});

const table = standardise(parseTable(csv));
export const train = patientsOf(table.slice(0, 342));
export const test = patientsOf(table.slice(342));
