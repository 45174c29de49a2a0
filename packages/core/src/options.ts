import { type Dtype, DTYPES, isDtype } from './dtype.js';
import { describe, invalidArgument } from './errors.js';

/** A private copy of a call's options: each getter has run once. */
export type Options = Readonly<Record<string, unknown>>;

const NO_OPTIONS: Options = {};

/** What PyTorch, Paddle and apex call an option of ours, beyond its spelling. */
const FOREIGN_NAMES: Readonly<Record<string, string>> = {
  dim: 'axis',
  weights: 'weight',
  epsilon: 'eps',
  sizeaverage: 'reduction',
  reduce: 'reduction',
  lower: 'upper',
  numpositivessum: 'normalizer',
  numrealclasses: 'numClasses',
};

function suggestion(key: string, keys: readonly string[]): string | undefined {
  const plain = key.replaceAll(/[_-]/g, '').toLowerCase();
  return keys.find((known) => known.toLowerCase() === plain || known === FOREIGN_NAMES[plain]);
}

export function readOptions(op: string, value: unknown, keys: readonly string[], name = 'options'): Options {
  if (value === undefined || value === null) return NO_OPTIONS;
  if (typeof value !== 'object' || Array.isArray(value) || ArrayBuffer.isView(value)) {
    throw invalidArgument(op, `${name} must be an object, got ${describe(value)}`);
  }
  const options: Record<string, unknown> = {};
  for (const key in value) {
    const entry = (value as Options)[key];
    if (keys.includes(key)) options[key] = entry;
    else if (entry !== undefined) {
      const meant = suggestion(key, keys);
      const remedy = meant ? `use ${meant}` : `it takes ${keys.join(', ')}`;
      throw invalidArgument(op, `${describe(key)} is unknown in ${name}; ${remedy}`);
    }
  }
  return options;
}

export interface NumberRule {
  readonly words: string;
  holds(value: number): boolean;
}

export const INTEGER: NumberRule = { words: 'a whole number', holds: Number.isSafeInteger };
export const FRACTION: NumberRule = { words: 'a number from 0 to 1', holds: (x) => x >= 0 && x <= 1 };
export const NOT_NEGATIVE: NumberRule = {
  words: 'a finite number, 0 or more',
  holds: (x) => x >= 0 && x < Infinity,
};

export function numberOption(
  op: string,
  name: string,
  value: unknown,
  fallback: number,
  rule: NumberRule,
): number {
  if (value === undefined) return fallback;
  if (typeof value === 'number' && rule.holds(value)) return value + 0;
  throw invalidArgument(op, `${name} must be ${rule.words}, got ${describe(value)}`);
}

export function flagOption(op: string, name: string, value: unknown): boolean {
  if (value === undefined || typeof value === 'boolean') return value === true;
  throw invalidArgument(op, `${name} must be true or false, got ${describe(value)}`);
}

/** The first choice is the default. */
export function choiceOption<T extends string>(
  op: string,
  name: string,
  value: unknown,
  choices: readonly [T, ...T[]],
): T {
  if (value === undefined) return choices[0];
  if (choices.includes(value as T)) return value as T;
  const listed = choices.map((choice) => `'${choice}'`).join(', ');
  throw invalidArgument(op, `${name} must be one of ${listed}, got ${describe(value)}`);
}

export function readDtype(op: string, name: string, value: unknown): Dtype {
  if (isDtype(value)) return value;
  throw invalidArgument(op, `${name} must be one of ${DTYPES.join(', ')}, got ${describe(value)}`);
}
