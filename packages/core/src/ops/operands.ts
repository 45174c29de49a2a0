import { BYTES_PER_ELEMENT, type Dtype, isComplex, isInteger } from '../dtype.js';
import { LoglikError } from '../errors.js';
import { decode } from '../intake/convert-host.js';
import type { Wanted } from '../intake/host.js';
import { checkAttached } from '../intake/typed-array.js';
import { MAX_EMPTY_ROWS } from '../limits.js';
import type { Typed } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Source } from '../runtime/source.js';
import { formatShape, sameShape, type Shape, sizeOf } from '../shape.js';

/** An operand among the options, or `null` if there is none. */
export function takeOption<M>(
  call: OpCall<M>,
  name: string,
  given: unknown,
  wanted?: Wanted,
): Source<M> | null {
  return given === undefined || given === null ? null : call.take(name, given, wanted);
}

/** The one dtype of operands that must share it. Plain numbers follow the typed ones. */
export function sharedDtype<M, D extends Dtype>(
  call: OpCall<M>,
  allowed: readonly D[],
  ...sources: (Source<M> | null)[]
): D {
  let first: Source<M> | undefined;
  for (const source of sources) {
    if (!source?.dtype) continue;
    const { name, dtype } = source;
    const remedy = 'convert it with tensor(values, { dtype })';
    if (!allowed.includes(dtype as D))
      call.refuse(`${name} must be ${allowed.join(' or ')}, got ${dtype}; ${remedy}`);
    call.runtime.checkDtype(call.op, name, dtype);
    first ??= source;
    if (dtype !== first.dtype) {
      call.refuse(`${name} must have the dtype of ${first.name}, ${first.dtype}, got ${dtype}; ${remedy}`);
    }
  }
  return (first?.dtype ?? call.runtime.defaultDtype) as D;
}

export function checkShape<M>(
  call: OpCall<M>,
  { name, shape }: Source<M>,
  wanted: Shape,
  words: string,
): void {
  if (sameShape(shape, wanted)) return;
  call.refuse(`${name} must have ${words}, ${formatShape(wanted)}, got ${formatShape(shape)}`);
}

export function checkEmptyRows<M>(call: OpCall<M>, { name, shape, size }: Source<M>, rows: Shape): void {
  if (size > 0 || sizeOf(rows) <= MAX_EMPTY_ROWS) return;
  const rule = `${name} ${formatShape(shape)} makes ${sizeOf(rows)} empty rows in this call; the limit is ${MAX_EMPTY_ROWS}`;
  throw new LoglikError('UNSUPPORTED', rule, { op: call.op });
}

function checkReal<M>(call: OpCall<M>, { name, dtype }: Source<M>): void {
  if (dtype === null) return;
  if (isComplex(dtype)) call.refuse(`${name} must be real, got ${dtype}`);
  call.runtime.checkDtype(call.op, name, dtype);
}

/** An operand that a kernel reads in any real dtype. Plain numbers become `plainDtype`. */
export function realInput<M>(
  call: OpCall<M>,
  source: Source<M>,
  plainDtype: Dtype,
  mayStayOnHost = false,
): Typed<M> {
  checkReal(call, source);
  const dtype = source.dtype ?? plainDtype;
  return { memory: call.input(source, dtype, mayStayOnHost), dtype };
}

/** The same, but one number from the host travels in the plan and needs no upload. */
export function realOrNumber<M>(
  call: OpCall<M>,
  source: Source<M> | number,
  plainDtype: Dtype,
): Typed<M> | number {
  if (typeof source === 'number') return source;
  if (!source.data || source.size !== 1) return realInput(call, source, plainDtype);
  checkReal(call, source);
  checkAttached(call.op, source.name, source.data);
  return Number(decode(call.op, source.data, source.dtype)[0]);
}

/** A small operand of any real dtype, converted to `dtype`. */
export function convertedInput<M>(call: OpCall<M>, source: Source<M>, dtype: Dtype): M {
  checkReal(call, source);
  const memory = call.input(source, dtype);
  const { handle, size } = source;
  if (!handle || handle.dtype === dtype || size === 0) return memory;
  const to = { memory: call.scratch(size * BYTES_PER_ELEMENT[dtype]), dtype };
  call.run('convert', { size, from: { memory, dtype: handle.dtype }, to });
  return to.memory;
}

function fitsInt32(values: ArrayLike<number | bigint>): boolean {
  for (let i = 0; i < values.length; i++) if (values[i]! >= 2 ** 31 || values[i]! < -(2 ** 31)) return false;
  return true;
}

/** Integer labels as they are; whole floats from the host as the narrower of int32 and int64 that holds them. */
export function labelInput<M>(call: OpCall<M>, source: Source<M>, what = 'labels'): Typed<M> {
  const { name, data } = source;
  let { dtype } = source;
  if (dtype === null || !isInteger(dtype)) {
    if (!data || (dtype !== null && isComplex(dtype))) {
      call.refuse(`${name} holds ${what}, so it must be uint8, int32 or int64, got ${dtype}`);
    }
    dtype = fitsInt32(decode(call.op, data, dtype)) ? 'int32' : 'int64';
  }
  return { memory: call.input(source, dtype), dtype };
}
