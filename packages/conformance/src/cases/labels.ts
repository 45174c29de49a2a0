import type { Dtype } from '@loglik/core';
import { generate, type HostArray, type Shape } from '../host-array.js';
import { round } from '../precision.js';
import type { Random } from '../random.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { someClass } from './class-rows.js';

/** Labels of real classes, with each of the `special` ones that the dtype can hold in an eighth of the places. */
export function randomLabels(
  shape: Shape,
  dtype: Dtype,
  classes: number,
  special: number[],
  random: Random,
): HostArray {
  const storable = special.filter((label) => round(dtype, label) === label);
  const limit = dtype === 'uint8' ? Math.min(classes, 256) : classes;
  return generate(
    shape,
    dtype,
    (i) => (i > 0 ? storable[random.below(8)] : undefined) ?? someClass(limit, random),
  );
}

/** Labels that are out of range for up to 200 classes, many of which look sound if they are narrowed. */
export const BAD_LABELS: readonly { labels: Dtype; bad: number }[] = [
  { labels: 'int32', bad: -3 },
  { labels: 'int32', bad: 2 ** 31 - 1 },
  { labels: 'int32', bad: -(2 ** 31) },
  { labels: 'int64', bad: 2 ** 32 + 1 },
  { labels: 'int64', bad: 2 ** 32 - 100 },
  { labels: 'int64', bad: 2 ** 32 - 1 },
  { labels: 'int64', bad: 2 ** 32 - 2 },
  { labels: 'int64', bad: -(2 ** 32) },
  { labels: 'int64', bad: -(2 ** 63) },
  { labels: 'uint8', bad: 156 },
  { labels: 'uint8', bad: 254 },
  { labels: 'uint8', bad: 255 },
];

/** Spoils a label in the middle and several after it, so that a kernel must report the first. */
export function plantBadLabels(call: TestCall, bad: number, place = 1): void {
  const labels = arrayAt(call, place).data;
  for (const fraction of [0.4, 0.7, 0.9999]) labels[Math.floor(labels.length * fraction)] = bad;
}
