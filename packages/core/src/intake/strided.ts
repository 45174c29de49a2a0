import type { TypedArray } from '../api/operand.js';
import { describe, invalidArgument } from '../errors.js';
import type { StridedAxis } from '../plans/index.js';
import { formatShape, readIntegers, type Shape, sizeOf } from '../shape.js';
import { mergeAxes } from '../views/axes.js';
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

/** From this length on, a run is copied faster by `set` than by a loop. */
const LEAST_BULK_RUN = 48;

/** The bits of an array as words, so that few array types meet in the loop below, and no bigint is made. */
function wordsOf({ buffer, byteOffset, byteLength, BYTES_PER_ELEMENT: bytes }: TypedArray): Words {
  const type: ArrayType = bytes === 1 ? Uint8Array : bytes === 2 ? Uint16Array : Int32Array;
  return new type(buffer, byteOffset, byteLength / type.BYTES_PER_ELEMENT) as Words;
}

type Words = Uint8Array | Uint16Array | Int32Array;

/** `rows` runs of `length` words. Gives the place in `to` after the last. */
function copyRuns(
  from: Words,
  at: number,
  rows: StridedAxis,
  run: StridedAxis,
  to: Words,
  filled: number,
): number {
  const { size: length, stride } = run;
  const isBulk = stride === 1 && length >= LEAST_BULK_RUN;
  for (let row = 0; row < rows.size; row++, at += rows.stride, filled += length) {
    if (isBulk) to.set(from.subarray(at, at + length), filled);
    else for (let i = 0; i < length; i++) to[filled + i] = from[at + i * stride]!;
  }
  return filled;
}

function copyStrided(
  data: TypedArray,
  out: TypedArray,
  { shape, parts }: View,
  strides: number[],
  start: number,
): void {
  const [from, to] = [wordsOf(data), wordsOf(out)];
  const words = (parts * data.BYTES_PER_ELEMENT) / from.BYTES_PER_ELEMENT;
  const inWords = shape.map((size, axis) => ({ size, stride: strides[axis]! * words }));
  const axes = mergeAxes([...inWords, { size: words, stride: 1 }]);
  const run = axes.pop()!;
  const rows = axes.pop() ?? { size: 1, stride: 0 };
  let filled = 0;
  const visit = (depth: number, at: number): void => {
    const axis = axes[depth];
    if (!axis) filled = copyRuns(from, at, rows, run, to, filled);
    else for (let i = 0; i < axis.size; i++) visit(depth + 1, at + i * axis.stride);
  };
  visit(0, start * words);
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
  const out = intake.stage(data.constructor as ArrayType, size * parts);
  copyStrided(data, out, view, strides, start);
  return out;
}
