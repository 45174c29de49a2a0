import { type Dtype, DTYPES, isDtype } from './dtype.js';
import { describe, invalidArgument, isThenable, TENSOR_BRAND } from './errors.js';

/** A private copy of a call's options: each getter has run once. */
export type Options = Readonly<Record<string, unknown>>;

const NO_OPTIONS: Options = {};

/** What PyTorch, Paddle and apex call an option of ours, beyond its spelling. */
const FOREIGN_NAMES: Readonly<Record<string, string>> = {
  dim: 'axis',
  adjoint: 'transpose',
  trans: 'transpose',
  topk: 'top',
  mask: 'attentionMask',
  logvar: 'logVariance',
  positiveweight: 'posWeight',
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

function refuseKey(op: string, name: string, key: string, keys: readonly string[]): never {
  const meant = suggestion(key, keys);
  const remedy = meant ? `use ${meant}` : `it takes ${keys.join(', ')}`;
  throw invalidArgument(op, `${describe(key)} is unknown in ${name}; ${remedy}`);
}

function refuseOptions(op: string, name: string, value: unknown, keys: readonly string[]): never {
  const example = keys.includes('weight') ? 'weight' : keys[0];
  const remedy = isThenable(value)
    ? 'await it first'
    : value instanceof Map
      ? 'convert it with Object.fromEntries()'
      : `pass each by name, as in { ${example}: … }`;
  throw invalidArgument(op, `${name} must be an object with named fields, got ${describe(value)}; ${remedy}`);
}

/** Whether an object is data or a promise, whose contents no field names. */
function isContainer(value: object, keys: readonly string[]): boolean {
  if (TENSOR_BRAND in value || Array.isArray(value) || ArrayBuffer.isView(value) || isThenable(value))
    return true;
  if (!keys.includes('shape') && ('shape' in value || 'dims' in value)) return true;
  const isBuiltIn = Symbol.iterator in value || Object.prototype.toString.call(value) !== '[object Object]';
  return isBuiltIn && !keys.some((key) => key in value);
}

/** The getters of a class are not enumerable. Those that spell no option are the class's own business. */
function readGetters(
  op: string,
  name: string,
  value: object,
  keys: readonly string[],
  into: Record<string, unknown>,
): void {
  for (let holder: object | null = value; holder; holder = Object.getPrototypeOf(holder) as object | null) {
    for (const [key, { get, enumerable }] of Object.entries(Object.getOwnPropertyDescriptors(holder))) {
      if (enumerable || key in into) continue;
      if (keys.includes(key)) into[key] = (value as Options)[key];
      else if (get && suggestion(key, keys)) refuseKey(op, name, key, keys);
    }
  }
}

export function readOptions(op: string, value: unknown, keys: readonly string[], name = 'options'): Options {
  if (value === undefined || value === null) return NO_OPTIONS;
  if (typeof value !== 'object') refuseOptions(op, name, value, keys);
  const prototype: unknown = Object.getPrototypeOf(value);
  // A plain object from another realm, as under Jest, has that realm's prototype.
  const isPlain =
    prototype === Object.prototype || prototype === null || Object.hasOwn(prototype!, 'hasOwnProperty');
  if (!isPlain && isContainer(value, keys)) refuseOptions(op, name, value, keys);
  const options: Record<string, unknown> = {};
  for (const key in value) {
    const entry = (value as Options)[key];
    if (keys.includes(key)) options[key] = entry;
    else if (entry !== undefined) refuseKey(op, name, key, keys);
  }
  if (!isPlain) readGetters(op, name, value, keys, options);
  return options;
}

export interface NumberRule {
  readonly words: string;
  holds(value: number): boolean;
}

export const INTEGER: NumberRule = {
  words: 'a whole number within ±(2^53 - 1)',
  holds: Number.isSafeInteger,
};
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
  // Labels are often int64, so an index among them arrives as a bigint.
  if (typeof value === 'bigint' && rule === INTEGER && rule.holds(Number(value))) return Number(value);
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
