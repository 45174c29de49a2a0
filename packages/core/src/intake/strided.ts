import type { TypedArray } from '../api/operand.js';
import { describe, invalidArgument } from '../errors.js';
import { formatShape, readIntegers, type Shape, sizeOf } from '../shape.js';
import type { Intake } from './source.js';
import { allocateHost, type ArrayType, checkAttached } from './typed-array.js';

export interface View {
  readonly shape: Shape;
  /** As the caller gave them, in elements. */
  readonly strides: unknown;
  readonly offset: unknown;
  /** Array entries to an element: 2 for complex data. */
  readonly parts: number;
}

function readStrides(op: string, name: string, { shape, strides }: View): number[] {
  // stdlib gives a rank-0 array the strides [0].
  if (strides === undefined || shape.length === 0) return shape.map((_, axis) => sizeOf(shape, axis + 1));
  const steps = readIntegers(op, `${name}.strides`, strides);
  if (steps.length === shape.length) return steps;
  throw invalidArgument(op, `${name} has strides ${formatShape(steps)} for a shape of ${formatShape(shape)}`);
}

function gather(
  data: TypedArray,
  out: TypedArray,
  shape: Shape,
  strides: number[],
  start: number,
  parts: number,
) {
  let filled = 0;
  const visit = (axis: number, at: number): void => {
    const stride = strides[axis]!;
    for (let i = 0, size = shape[axis]!; i < size; i++, at += stride) {
      if (axis < shape.length - 1) visit(axis + 1, at);
      else for (let part = 0; part < parts; part++) out[filled++] = data[at * parts + part]!;
    }
  };
  visit(0, start);
}

/** The elements of a view in row-major order. They are copied only if they are not already so. */
export function densify(intake: Intake, name: string, data: TypedArray, view: View): TypedArray {
  const { op } = intake;
  const { shape, offset, parts } = view;
  const size = sizeOf(shape);
  if (offset === undefined && view.strides === undefined && data.length === size * parts) return data;

  if (offset !== undefined && !(Number.isSafeInteger(offset) && (offset as number) >= 0)) {
    throw invalidArgument(op, `${name}.offset must be a whole number, 0 or more, got ${describe(offset)}`);
  }
  const start = (offset as number | undefined) ?? 0;
  const strides = readStrides(op, name, view);
  let first = start;
  let last = start;
  let dense = true;
  strides.forEach((stride, axis) => {
    const reach = (shape[axis]! - 1) * stride;
    if (reach < 0) first += reach;
    else last += reach;
    dense &&= shape[axis] === 1 || stride === sizeOf(shape, axis + 1);
  });
  const needed = size === 0 ? 0 : (last + 1) * parts;
  if (size > 0 && first < 0) {
    throw invalidArgument(op, `the strides and offset of ${name} reach ${-first} elements before its data`);
  }
  if (offset === undefined ? data.length !== needed : data.length < needed) {
    const remedy = data.length > needed ? '; give a view its offset, or copy it first' : '';
    throw invalidArgument(
      op,
      `${name} of shape ${formatShape(shape)} needs data of length ${needed}, got ${data.length}${remedy}`,
    );
  }
  if (size === 0) return allocateHost(op, data.constructor as ArrayType, 0);
  checkAttached(op, name, data);
  if (dense) return data.subarray(start * parts, needed);
  intake.checkBytes(name, size * parts * data.BYTES_PER_ELEMENT);
  const out = allocateHost(op, data.constructor as ArrayType, size * parts);
  gather(data, out, shape, strides, start, parts);
  return out;
}
