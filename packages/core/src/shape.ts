import { describe, invalidArgument } from './errors.js';
import { MAX_RANK } from './limits.js';

export type Shape = readonly number[];

export const SCALAR: Shape = [];

export function sizeOf(shape: Shape, start = 0, end = shape.length): number {
  let size = 1;
  for (let axis = start; axis < end; axis++) size *= shape[axis]!;
  return size;
}

export function sameShape(a: Shape, b: Shape): boolean {
  if (a.length !== b.length) return false;
  for (let axis = 0; axis < a.length; axis++) if (a[axis] !== b[axis]) return false;
  return true;
}

export function withoutAxis(shape: Shape, axis: number): Shape {
  const rest: number[] = [];
  for (let i = 0; i < shape.length; i++) if (i !== axis) rest.push(shape[i]!);
  return rest;
}

/** Whether `part` is `withoutAxis(whole, axis)`. */
export function lacksOnlyAxis(part: Shape, whole: Shape, axis: number): boolean {
  if (part.length !== whole.length - 1) return false;
  for (let i = 0; i < part.length; i++) if (part[i] !== whole[i < axis ? i : i + 1]) return false;
  return true;
}

/** How many arrays the nested form of a shape holds, the outermost aside. */
export function nestedRows(shape: Shape): number {
  let rows = 0;
  for (let depth = 1; depth < shape.length; depth++) rows += sizeOf(shape, 0, depth);
  return rows;
}

export function formatShape(shape: Shape): string {
  return `[${shape.join(', ')}]`;
}

/** A private copy of a caller's list of whole numbers. */
export function readIntegers(op: string, name: string, value: unknown): number[] {
  if (!Array.isArray(value) && !ArrayBuffer.isView(value)) {
    throw invalidArgument(op, `${name} must be an array of whole numbers, got ${describe(value)}`);
  }
  const list = value as ArrayLike<unknown>;
  const rank = list.length;
  if (!(rank <= MAX_RANK)) throw invalidArgument(op, `${name} has ${rank} axes; the limit is ${MAX_RANK}`);
  const copy: number[] = [];
  for (let axis = 0; axis < rank; axis++) {
    const entry = list[axis];
    if (!Number.isSafeInteger(entry)) {
      throw invalidArgument(op, `${name}[${axis}] must be a whole number, got ${describe(entry)}`);
    }
    copy.push((entry as number) + 0);
  }
  return copy;
}

export function readShape(op: string, name: string, value: unknown): Shape {
  const shape = readIntegers(op, name, value);
  // Axes of size 0 are left out, so that no part of an empty shape overflows either.
  let extent = 1;
  for (const size of shape) {
    if (size < 0) throw invalidArgument(op, `${name} must have no negative size, got ${formatShape(shape)}`);
    extent *= size || 1;
  }
  if (extent > Number.MAX_SAFE_INTEGER) {
    throw invalidArgument(op, `${name} ${formatShape(shape)} has more elements than the limit of 2^53 - 1`);
  }
  return shape;
}
