import type { Dtype } from '@loglik/core';
import type { HostArray, Shape } from '../host-array.js';
import { roundAll } from '../precision.js';
import type { Random } from '../random.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { around, shapes, type Rows, type Spec } from './case.js';

export const POINT_DTYPES: readonly Dtype[] = ['float32', 'float64'];

/** `shape` is that of the points. */
export interface PointSpec extends Spec {
  /** The mean's batch, if there is a mean. */
  mean?: Shape;
}

export function randomPoints(
  { shape, dtype, mean }: PointSpec,
  random: Random,
): [HostArray, HostArray | undefined] {
  return [random.array(shape, dtype, -2, 2), mean && random.array([...mean, shape.at(-1)!], dtype, -1, 1)];
}

/** Sizes on both sides of vector widths and tiles, in both directions, and rows that fill several chunks. */
export const POINT_SWEEP: Rows<PointSpec> = {
  quick: shapes(
    [1, 1],
    [5, 2],
    [2, 3, 7, 4],
    [70, 9],
    [3, 37, 16],
    [2, 45, 33],
    [2, 130, 64],
    [21, 70],
    [3001, 3],
  ),
  default: shapes(
    ...[1, 2, 6, 12, 24, 48, 100, ...around(4, 8, 16, 32, 64, 128)].map((n) => [n > 40 ? 37 : 131, n]),
    ...around(16, 64, 256).map((rows) => [2, rows, 10]),
    [1, 40],
    [20011, 2],
    [4099, 17],
    [3, 600, 64],
    [2003, 3, 2],
    [67, 1, 8],
    [40, 200],
  ),
  full: shapes([300001, 3], [10, 1797, 64], [300, 257], [20011, 33], [20011, 2, 2]),
};

export const POINT_REGIMES: Rows<PointSpec> = {
  quick: shapes([13, 3], [2, 70, 20]),
  default: shapes([3001, 4], [2, 130, 64], [45, 70]),
};

export const NO_POINTS: Rows<PointSpec> = {
  quick: shapes([0, 3]),
  default: shapes([0, 0], [4, 0], [2, 4, 0], [2, 0, 40], [0, 5, 3]),
};

/** Moves the points and their mean so far from 0 that squares taken before the subtraction lose every digit. */
export function moveFarFromZero(call: TestCall): void {
  for (const { dtype, data } of [arrayAt(call, 0), call.options.mean!]) {
    for (let i = 0; i < data.length; i++) data[i]! += dtype === 'float32' ? 3e4 : 1e9;
    roundAll(dtype, data);
  }
}
