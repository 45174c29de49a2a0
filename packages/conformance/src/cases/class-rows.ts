import type { Dtype } from '@loglik/core';
import { generate, type HostArray } from '../host-array.js';
import { largestFinite, round } from '../precision.js';
import type { Random } from '../random.js';
import { ClassLayout } from '../reference/class-layout.js';
import type { TestCall } from '../test-call.js';
import { around, shapes, type Row, type Rows, type Spec } from './case.js';

export interface ClassSpec extends Spec {
  axis?: number;
}

/** Enough rows to fill a few tiles and leave one partly filled. */
const withRows = (classes: number): Row<ClassSpec> => ({
  shape: [Math.max(2, Math.floor(4000 / classes)) | 1, classes],
});

const onAxis = (axis: number, ...list: number[][]): Row<ClassSpec>[] =>
  list.map((shape) => ({ shape, axis }));

/** Sizes on both sides of vector widths, tiles, and the rows that registers or shared memory can hold. */
export const CLASS_SWEEP: Rows<ClassSpec> = {
  quick: [
    ...shapes([7], [1, 1], [5, 2], [67, 4], [2, 3, 10], [300, 30], [17, 33], [9, 64], [6, 129], [5, 600]),
    ...shapes([3, 1031], [3, 4100], [2, 20001], [2, 70001]),
    ...onAxis(1, [2, 5, 3, 3], [2, 21, 16, 8], [3, 70, 5], [30, 3, 37], [2, 11, 131]),
    ...onAxis(0, [4, 3]),
  ],
  default: [
    ...[1, 2, 6, 12, 20, 24, 29, 48, 80, 96, 100, 200, 384, 768, 1000, 1500, 3000, 6000, 12000].map(withRows),
    ...around(4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384).map(withRows),
    ...shapes(
      [2, 32000],
      [2, 32768],
      [2, 50257],
      [1, 128256],
      [1, 262144],
      [70001, 3],
      [5003, 30],
      [1031, 130],
    ),
    ...[2, 3, 4, 7, 8, 31, 32, 33, 64, 255, 257].flatMap((inner) => onAxis(1, [3, 5, inner])),
    ...[1, 2, 8, 9, 16, 17, 32, 33, 64, 65, 150].flatMap((classes) =>
      onAxis(1, [2, classes, 4, 5], [1, classes, 35]),
    ),
    ...onAxis(
      1,
      [2, 21, 33, 31],
      [2, 19, 64, 64],
      [2, 1000, 3],
      [1, 5000, 2],
      [2, 300, 68],
      [9000, 3, 2],
      [4, 6, 1],
    ),
    // Wide planes that start within a vector, and end in a sliver of a tile.
    ...onAxis(1, [2, 70, 131], [2, 171, 130], [3, 12, 517], [1, 230, 141]),
    ...onAxis(0, [1100, 9], [5]),
    ...onAxis(-3, [2, 1, 3, 4, 2, 3]),
  ],
  full: [
    ...shapes(
      [3, 32769],
      [3, 49152],
      [3, 65535],
      [2, 65536],
      [3, 65537],
      [2, 100001],
      [2, 131072],
      [3, 131073],
    ),
    ...shapes(
      [2, 200003],
      [2, 262143],
      [1, 300001],
      [40003, 30],
      [1100, 1001],
      [280, 4100],
      [140, 9000],
      [35, 40000],
    ),
    ...onAxis(1, [2, 21, 160, 161], [1, 70001, 3], [1, 3, 300000]),
  ],
};

/** A shape for each kind of kernel, with at least 12 positions, for cases that plant special values. */
export const CLASS_REGIMES: Rows<ClassSpec> = {
  quick: [...shapes([13, 5], [12, 300]), ...onAxis(1, [2, 6, 2, 4])],
  default: [...shapes([333, 30], [12, 64], [12, 2500], [12, 9001]), ...onAxis(1, [2, 70, 7], [2, 6, 33])],
  full: shapes([12, 40001]),
};

/**
 * Logits in which one class of each row is likely enough that a kernel that misses it fails, however long the row.
 * It is often the first or the last, where tails are handled.
 */
export function logits({ shape, dtype, axis }: ClassSpec, random: Random): HostArray {
  const input = random.array(shape, dtype, -3, 3);
  const layout = new ClassLayout(shape, axis);
  for (let position = 0; position < layout.positions && layout.classes > 0; position++) {
    const peak = round(dtype, Math.log(layout.classes) + random.uniform());
    input.data[layout.index(position, someClass(layout.classes, random))] = peak;
  }
  return input;
}

export function someClass(classes: number, random: Random): number {
  const kind = random.below(5);
  return kind === 0 ? 0 : kind === 1 ? classes - 1 : random.below(classes);
}

export const chooseAxis = (choose: Random, { shape }: Spec): { axis: number } => ({
  axis: choose.below(2 * shape.length) - shape.length,
});

/** A sum of their exponentials that is taken one term after another drifts. */
export function plantEqualLogits(call: TestCall, { shape, dtype }: Spec): void {
  call.operands[0] = generate(shape, dtype, (i) => (i === 0 ? 0.375 : 0));
}

/**
 * Rewrites the first 3 positions with the dtype's largest magnitude, which frameworks use as a mask, and which
 * overflows if it is scaled or summed. The last class is the likeliest, or as likely as any.
 */
export function plantVastLogits(input: HostArray, axis: number | undefined): void {
  const layout = new ClassLayout(input.shape, axis);
  const vast = largestFinite(input.dtype);
  layout.writeRow(input.data, 0, () => vast);
  layout.writeRow(input.data, 1, () => -vast);
  layout.writeRow(input.data, 2, (c) => (c < layout.classes - 2 ? -vast : 1));
}

const OFFSETS: Partial<Record<Dtype, number>> = { float16: 30000, float64: 1e15 };

/** Rewrites the first 9 positions with masks, infinities, NaN and offsets. The last class is masked in position 1 alone. */
export function plantSpecialRows(input: HostArray, axis: number | undefined): void {
  const layout = new ClassLayout(input.shape, axis);
  const last = layout.classes - 1;
  const offset = OFFSETS[input.dtype] ?? 1e8;
  const rows: ((value: number, c: number) => number)[] = [
    (value, c) => (c % 2 === 0 && c < last ? -Infinity : value),
    () => -Infinity,
    // A running maximum that starts at -Infinity meets nothing else for a long time.
    (value, c) => (c < last ? -Infinity : value),
    (value, c) => (c === last >> 1 ? Infinity : value),
    (value, c) => (c === last - 1 ? NaN : value),
    (value) => value + offset,
    (value) => value - 1000,
    (value) => value * 2,
    (value, c) => (c === 0 ? -offset : value),
  ];
  rows.forEach((rewrite, position) =>
    layout.writeRow(input.data, position, (c) =>
      round(input.dtype, rewrite(input.data[layout.index(position, c)]!, c)),
    ),
  );
}
