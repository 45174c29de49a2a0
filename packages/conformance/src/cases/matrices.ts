import { floats, fromValues, sizeOf, type HostArray, type Shape } from '../host-array.js';
import { isComplex, round, roundAll } from '../precision.js';
import type { Random } from '../random.js';
import { arrayAt, type Delivery, type Options, type TestCall } from '../test-call.js';
import { around, defined, shapes, type Rows, type Spec, type Topic } from './case.js';

export interface MatrixSpec extends Spec {
  upper?: boolean;
  onFailure?: 'throw' | 'nan';
  info?: boolean;
  delivery?: Delivery;
}

/** Visits each entry of a batch of square matrices. `at` is the index of its real part. */
function eachEntry(array: HostArray, visit: (at: number, row: number, column: number) => void): void {
  const n = array.shape.at(-1)!;
  const parts = isComplex(array.dtype) ? 2 : 1;
  for (let at = 0; at < array.data.length;) {
    for (let row = 0; row < n; row++)
      for (let column = 0; column < n; column++, at += parts) visit(at, row, column);
  }
}

/** Fills the triangle that must not be read with NaN. */
export function hideOtherTriangle(array: HostArray, upper = false): HostArray {
  const parts = isComplex(array.dtype) ? 2 : 1;
  eachEntry(array, (at, row, column) => {
    if (upper ? row > column : row < column) array.data[at] = array.data[at + parts - 1] = NaN;
  });
  return array;
}

/**
 * A triangle that is well conditioned both as a factor and as half of a positive definite matrix: its diagonal is
 * from 1.5 to 3, and the rest has a norm of about 1. The other triangle is NaN.
 */
export function randomTriangle({ shape, dtype, upper }: MatrixSpec, random: Random): HostArray {
  const spread = 0.5 / Math.sqrt(Math.max(1, shape.at(-1)!));
  const array = random.array(shape, dtype, -spread, spread);
  eachEntry(array, (at, row, column) => {
    if (row !== column) return;
    array.data[at] = round(dtype, random.uniform(1.5, 3));
    if (isComplex(dtype)) array.data[at + 1] = 0;
  });
  return hideOtherTriangle(array, upper);
}

export function matrixCall(spec: MatrixSpec, operands: HostArray[], options: Options = {}): TestCall {
  const { upper, onFailure, info, delivery } = spec;
  return { operands, options: defined({ upper, onFailure, ...options }), info, delivery };
}

export function chooseMatrixOptions(choose: Random): Partial<MatrixSpec> {
  return {
    upper: choose.pick([undefined, false, true, true]),
    delivery: choose.pick([undefined, undefined, undefined, 'fresh', 'host']),
  };
}

/** For an op that can fail. */
export function chooseCheckedOptions(choose: Random): Partial<MatrixSpec> {
  return {
    ...chooseMatrixOptions(choose),
    onFailure: choose.pick([undefined, undefined, 'throw', 'nan']),
    info: choose.pick([undefined, true]),
  };
}

export const squares = (...list: [...batch: number[], n: number][]): { shape: Shape }[] =>
  list.map((sizes) => ({ shape: [...sizes, sizes.at(-1)!] }));

/** Enough matrices to fill a few vectors or warps and leave one partly filled. */
const batched = (n: number): [number, number] => [Math.min(67, Math.floor(3000 / (n * n)) | 1), n];

/** Sizes on both sides of register tiles, blocks and what shared memory can hold, and batches of every kind. */
export const MATRIX_SWEEP: Rows<MatrixSpec> = {
  quick: squares([1], [37, 2], [2, 3, 4], [19, 7], [5, 16], [2, 31], [2, 33], [2, 70], [131]),
  default: [
    ...squares(
      ...[1, 2, 6, 10, 12, 20, 21, 24, 25, 28, 29, 40, 44, 45, 48, 49, 56, 80, 96, 100].map(batched),
    ),
    ...squares(...around(4, 8, 16, 32, 64).map(batched)),
    ...squares(
      [3],
      [2, 3],
      [4],
      [32],
      [2, 127],
      [128],
      [3, 129],
      [176],
      [177],
      [200],
      [2003, 4],
      [261, 12],
      [67, 32],
      [19, 48],
    ),
  ],
  full: squares(
    [144],
    [145],
    [192],
    [193],
    [67, 208],
    [255],
    [256],
    [2, 257],
    [321],
    [20011, 2],
    [1201, 16],
    [270, 33],
    [140, 65],
  ),
};

/** For the ops that are built from the others, and whose references cost more. */
export const COMPOSED_SWEEP: Rows<MatrixSpec> = {
  quick: squares([1], [2, 3, 4], [5, 9], [2, 33], [70]),
  default: [
    ...[false, true].flatMap((upper) => squares([2], [2, 3], [4]).map((row) => ({ ...row, upper }))),
    ...squares(...[2, 3, 5, 8, 15, 16, 17, 31, 32, 63, 64, 65].map(batched)),
    ...squares([2003, 4], [35, 32], [2, 97], [129]),
  ],
  full: squares([128], [2, 161], [259], [8009, 2], [140, 33]),
};

/** Larger than the reference can afford in every dtype. */
export const LARGEST: Rows<MatrixSpec> = { full: squares([385], [513]) };

export const NO_MATRICES: Rows<MatrixSpec> = { default: shapes([0, 0], [3, 0, 0], [0, 4, 4], [2, 0, 3, 3]) };

/** A batch for each kind of kernel, with at least 7 matrices, for cases that plant special values. */
export const MATRIX_REGIMES: Rows<MatrixSpec> = {
  quick: squares([7, 3], [7, 20], [7, 40]),
  default: squares([7, 1], [300, 4], [2, 9, 8], [29, 13], [7, 32], [7, 70]),
  full: squares([7, 140]),
};

/** Sets a diagonal entry of one matrix. */
export function setDiagonal(array: HostArray, matrix: number, place: number, re: number, im = 0): void {
  const n = array.shape.at(-1)!;
  const entry = (matrix * n + place) * n + place;
  if (isComplex(array.dtype)) array.data.set(fromValues([1], array.dtype, [re, im]).data, 2 * entry);
  else array.data[entry] = round(array.dtype, re);
}

/** Spoils four matrices, the last among them, at their last, first and middle places, and one of them twice. */
export function plantFailures(array: HostArray, values: [number, number, number]): void {
  const n = array.shape.at(-1)!;
  const last = sizeOf(array.shape.slice(0, -2)) - 1;
  setDiagonal(array, Math.min(2, last), n - 1, values[0]);
  if (last < 6) return;
  setDiagonal(array, 3, 0, values[1]);
  setDiagonal(array, 5, n >> 1, values[2]);
  setDiagonal(array, last, n - 1, values[1]);
  setDiagonal(array, last, n >> 2, values[0]);
}

/** Failures, each reported in one of the two ways. The matrices are the last operand. */
export function failing<S extends MatrixSpec>(
  onFailure: 'nan' | undefined,
  values: [number, number, number],
): Topic<S> {
  return {
    with: (choose) =>
      ({
        ...chooseMatrixOptions(choose),
        onFailure,
        info: onFailure ? true : choose.pick([undefined, true]),
      }) as Partial<S>,
    edit: (call) => plantFailures(arrayAt(call, call.operands.length - 1), values),
  };
}

/** Scales an operand, by default the last, by a power of two. */
export function scaleOperand(call: TestCall, exponent: number, place = call.operands.length - 1): void {
  const { dtype, data } = arrayAt(call, place);
  for (let i = 0; i < data.length; i++) data[i]! *= 2 ** exponent;
  roundAll(dtype, data);
}

/** Sound both as a factor and as half of a positive definite matrix. */
export const SMALLEST_TRIANGLE = floats([2, 2], [2, 0, 0.5, 1.5]);
