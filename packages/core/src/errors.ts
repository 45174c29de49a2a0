export type ErrorCode =
  | 'INVALID_ARGUMENT'
  | 'INVALID_DATA'
  | 'UNSUPPORTED'
  | 'OUT_OF_MEMORY'
  | 'DISPOSED'
  | 'DEVICE_LOST'
  | 'BACKEND_UNAVAILABLE';

export interface ErrorDetails {
  op?: string;
  index?: number;
  cause?: unknown;
}

const BRAND = Symbol.for('loglik.error');

/** The one error class of every backend. Branch on `code`. */
export class LoglikError extends Error {
  override readonly name = 'LoglikError';
  readonly code: ErrorCode;
  /** The method that was called. */
  readonly op: string | undefined;
  /** With `INVALID_DATA`: the flat index of the first bad label, variance or matrix. */
  readonly index: number | undefined;

  constructor(code: ErrorCode, message: string, { op, index, cause }: ErrorDetails = {}) {
    super(op === undefined ? message : `${op}: ${message}`, cause === undefined ? undefined : { cause });
    this.code = code;
    this.op = op;
    this.index = index;
    Object.defineProperty(this, BRAND, { value: true });
  }

  // A program can load the ES module and the CommonJS build at once; `instanceof` holds across both.
  static override [Symbol.hasInstance](value: unknown): boolean {
    if (this !== LoglikError) return Function.prototype[Symbol.hasInstance].call(this, value);
    return typeof value === 'object' && value !== null && BRAND in value;
  }
}

export function invalidArgument(op: string, message: string): LoglikError {
  return new LoglikError('INVALID_ARGUMENT', message, { op });
}

/** Marks the tensors of every copy of this package. */
export const TENSOR_BRAND: unique symbol = Symbol.for('loglik.tensor');

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as { then?: unknown } | null | undefined)?.then === 'function';
}

const NAMED_TYPES = [
  [Promise, 'a promise'],
  [Map, 'a Map'],
  [Set, 'a Set'],
  [ArrayBuffer, 'an ArrayBuffer'],
  [DataView, 'a DataView'],
] as const;

/** A short rendering of what arrived, for a message. It runs none of the value's own code. */
export function describe(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function') return 'a function';
  if (typeof value !== 'object' || value === null) return String(value);
  if (Array.isArray(value)) return 'an array';
  if (TENSOR_BRAND in value) return 'a tensor';
  const named = NAMED_TYPES.find(([type]) => value instanceof type);
  return named?.[1] ?? (ArrayBuffer.isView(value) ? 'a typed array' : 'an object');
}
