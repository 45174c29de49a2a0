import co2Csv from '../../data/co2.csv';
import nileCsv from '../../data/nile.csv';
import { parseTable } from './table.js';

export interface Series {
  title: string;
  /** NaN where one is missing. */
  values: number[];
  firstYear: number;
  stepsAYear: number;
}

const valuesIn = (csv: string): number[] => parseTable(csv).map(([, value]) => value!);

export const nile: Series = {
  title: 'Flow of the Nile at Aswan',
  values: valuesIn(nileCsv),
  firstYear: 1871,
  stepsAYear: 1,
};
export const co2: Series = {
  title: 'Carbon dioxide at Mauna Loa, ppm',
  values: valuesIn(co2Csv),
  firstYear: 1959,
  stepsAYear: 12,
};
