import type { TypedArray } from '../api/operand.js';
import { type Dtype, isComplex, isDtype, isHalf } from '../dtype.js';
import { describe, invalidArgument } from '../errors.js';
import { readDtype } from '../options.js';
import { readShape, SCALAR, type Shape, sizeOf } from '../shape.js';
import { decode, encode } from './convert-host.js';
import { flatten, isInt64 } from './nested.js';
import { dataField, refuseOperand } from './not-data.js';
import type { HostSource, Intake } from './source.js';
import { densify } from './strided.js';
import { type ArrayKind, checkAttached, kindOf, privateView, stores } from './typed-array.js';

export interface Wanted {
  /** These two are what `tensor()` was asked to make. They decide whether bare data is raw bits or (re, im) pairs. */
  readonly shape?: Shape | undefined;
  readonly dtype?: Dtype | undefined;
  /** Booleans are read as `uint8`, rather than refused. */
  readonly takesBooleans?: boolean;
}

/** Other libraries' names for dtypes that we lack. The array's own type then decides. */
const FOREIGN_DTYPE = /^(u?int(8|16|32|64)|big(u?int64)|uint8(c|_clamped)|bool|array|generic|buffer|binary)$/;

function hostSource(
  op: string,
  name: string,
  shape: Shape,
  data: TypedArray,
  kind: ArrayKind | undefined,
  declared: Dtype | undefined,
): HostSource {
  const dtype = declared ?? kind?.dtype ?? null;
  if (dtype !== null && !(kind && stores(kind, dtype))) {
    if (sizeOf(shape) > 0) checkAttached(op, name, data);
    data = encode(op, name, decode(op, data, kind?.dtype ?? null), dtype);
  }
  return { name, shape, size: sizeOf(shape), dtype, handle: null, data };
}

function rawBitsDtype(kind: ArrayKind | undefined, wanted: Wanted | undefined): Dtype | undefined {
  const dtype = wanted?.dtype;
  return dtype !== undefined && kind && isHalf(dtype) && stores(kind, dtype) ? dtype : undefined;
}

function readFlat(
  op: string,
  name: string,
  data: TypedArray,
  kind: ArrayKind | undefined,
  wanted: Wanted | undefined,
): HostSource {
  const complex = wanted?.dtype !== undefined && isComplex(wanted.dtype);
  const isPairs = complex && (kind ?? (wanted.shape && 2 * sizeOf(wanted.shape) === data.length));
  if (!isPairs) return hostSource(op, name, [data.length], data, kind, rawBitsDtype(kind, wanted));
  if (data.length % 2) {
    throw invalidArgument(
      op,
      `${name} must hold (re, im) pairs for ${wanted.dtype}, got ${data.length} numbers`,
    );
  }
  return hostSource(op, name, [data.length / 2], data, kind, wanted.dtype);
}

function readDeclaredDtype(op: string, name: string, value: unknown): Dtype | undefined {
  if (value === undefined || isDtype(value)) return value;
  return typeof value === 'string' && FOREIGN_DTYPE.test(value)
    ? undefined
    : readDtype(op, `${name}.dtype`, value);
}

function readHostArray(intake: Intake, name: string, value: object, wanted: Wanted | undefined): HostSource {
  const { op } = intake;
  const fields = value as Readonly<Record<string, unknown>>;
  const given = dataField(op, name, fields);
  let kind = kindOf(given);
  let data: TypedArray;
  if (kind) data = privateView(op, name, given, kind);
  else if (Array.isArray(given))
    ({ data, kind } = flatten(intake, `${name}.data`, given, wanted?.takesBooleans));
  else return refuseOperand(op, name, value, given);
  const shape = readShape(op, `${name}.shape`, fields.shape ?? fields.dims);
  let dtype = readDeclaredDtype(op, name, fields.dtype ?? fields.type) ?? rawBitsDtype(kind, wanted);
  // Transformers.js has a method called stride.
  const stride = fields.strides ?? fields.stride;
  const strides = typeof stride === 'function' ? undefined : stride;
  const { offset } = fields;
  if (wanted?.dtype && isComplex(wanted.dtype) && strides === undefined && offset === undefined) {
    if (data.length === 2 * sizeOf(shape)) dtype ??= wanted.dtype;
  }
  const parts = dtype !== undefined && isComplex(dtype) ? 2 : 1;
  return hostSource(
    op,
    name,
    shape,
    densify(intake, name, data, { shape, strides, offset, parts }),
    kind,
    dtype,
  );
}

/** Reads any operand but a tensor. */
export function readHost(intake: Intake, name: string, value: unknown, wanted?: Wanted): HostSource {
  const { op } = intake;
  if (typeof value === 'number')
    return hostSource(op, name, SCALAR, Float64Array.of(value), undefined, undefined);
  const kind = kindOf(value);
  if (kind) return readFlat(op, name, privateView(op, name, value, kind), kind, wanted);
  if (Array.isArray(value)) {
    const flat = flatten(intake, name, value, wanted?.takesBooleans);
    if (flat.shape.length === 1) return readFlat(op, name, flat.data, flat.kind, wanted);
    return hostSource(op, name, flat.shape, flat.data, flat.kind, rawBitsDtype(flat.kind, wanted));
  }
  if (typeof value === 'object' && value !== null) return readHostArray(intake, name, value, wanted);
  if (typeof value !== 'bigint' && !(typeof value === 'boolean' && wanted?.takesBooleans))
    return refuseOperand(op, name, value);
  if (typeof value === 'bigint' && !isInt64(value))
    throw invalidArgument(op, `${name} must fit int64, got ${describe(value)}`);
  const lone = flatten(intake, name, [value], true);
  return hostSource(op, name, SCALAR, lone.data, lone.kind, undefined);
}
