import { describe, flagOption, invalidArgument } from '@loglik/core/backend';
import { type Data, isList } from '../data/numbers.js';
import { readTable, type Table } from '../data/table.js';
import { pastLimit } from '../fit/errors.js';
import { type Fields, type FitOptions, requiredNumber, wholeNumber } from '../fit/options.js';
import { MOST_STATES } from '../series/system.js';
import {
  armaStatesOf,
  lagsOf,
  nameOf,
  NO_SEASON,
  type Order,
  type Orders,
  type SeasonalOrder,
} from './order.js';
import { OP } from './prepare.js';

export interface ArimaOptions extends FitOptions {
  /** `[p, d, q]`. Default `'auto'`. */
  order?: readonly number[] | 'auto';
  /** `[P, D, Q, period]`, or with `'auto'` just the period. Default: no season. */
  seasonal?: readonly number[] | number;
  /** Whether the differenced series has a mean. Default: only if there is no differencing. */
  mean?: boolean;
  /** Regressors, with a row for each step. For many series, an array with one for each. */
  exog?: Data | readonly Data[];
}

export interface Request {
  /** `null` if it is to be chosen. */
  readonly order: Order | null;
  readonly seasonal: SeasonalOrder;
  readonly choosesSeason: boolean;
  readonly mean: boolean | undefined;
}

const MOST_DIFFERENCES = 4;

function readDegrees(name: string, given: unknown, length: number, words: string): number[] {
  if (!isList(given) || given.length !== length)
    throw invalidArgument(
      OP,
      `${name} must be ${words}, got ${isList(given) ? `${given.length} numbers` : describe(given)}`,
    );
  return Array.from(given, (degree, i) =>
    requiredNumber(OP, `${name}[${i}]`, degree, wholeNumber(0, i === 1 ? MOST_DIFFERENCES : 1000)),
  );
}

function readSeasonal(given: unknown): SeasonalOrder {
  const seasonal = readDegrees(
    'seasonal',
    given,
    4,
    "[P, D, Q, period], or just the period with order: 'auto'",
  );
  if (seasonal.slice(0, 3).every((degree) => degree === 0)) return NO_SEASON;
  requiredNumber(OP, 'the period, seasonal[3],', seasonal[3], wholeNumber(2, 1000));
  return seasonal as unknown as SeasonalOrder;
}

export function checkStates(orders: Orders, hasGaps: boolean): void {
  const states = armaStatesOf(orders) + (hasGaps ? lagsOf(orders) : 0);
  if (states <= MOST_STATES) return;
  throw pastLimit(
    OP,
    `${nameOf(orders)} has ${states} states${hasGaps ? ' for a series with gaps' : ''}; the limit is ${MOST_STATES}`,
  );
}

export function readRequest(options: Fields): Request {
  const isAuto = (options.order ?? 'auto') === 'auto';
  const order = isAuto
    ? null
    : (readDegrees('order', options.order, 3, "[p, d, q] or 'auto'") as unknown as Order);
  const isPeriod = isAuto && typeof options.seasonal === 'number';
  const period = isPeriod ? requiredNumber(OP, 'seasonal', options.seasonal, wholeNumber(1, 1000)) : 0;
  const given = isPeriod || options.seasonal == null ? NO_SEASON : readSeasonal(options.seasonal);
  const seasonal: SeasonalOrder = period > 1 ? [0, 0, 0, period] : given;
  checkStates({ order: order ?? [0, 0, 0], seasonal }, false);
  const mean = options.mean === undefined ? undefined : flagOption(OP, 'mean', options.mean);
  return { order, seasonal, choosesSeason: period > 1, mean };
}

/** `count` is `null` for one series. */
export async function readExog(given: unknown, count: number | null): Promise<Table[]> {
  if (given == null) return [];
  if (count === null) return [await readTable(OP, 'exog', given)];
  if (!Array.isArray(given) || given.length !== count) {
    const found = Array.isArray(given) ? given.length : describe(given);
    throw invalidArgument(
      OP,
      `exog must be an array with the regressors of each of the ${count} series, got ${found}`,
    );
  }
  return Promise.all(Array.from(given, (table, i) => readTable(OP, `exog[${i}]`, table)));
}
