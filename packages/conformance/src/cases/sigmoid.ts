import type { Dtype } from '@loglik/core';
import { generate, type HostArray, type Shape } from '../host-array.js';
import { isInteger, round } from '../precision.js';
import type { Random } from '../random.js';

/** Targets from 0 to 1: two in three are hard, and in an integer dtype all are. */
export function randomShares(shape: Shape, dtype: Dtype, random: Random): HostArray {
  return generate(shape, dtype, () =>
    isInteger(dtype) || random.below(3) > 0 ? random.below(2) : random.uniform(),
  );
}

export const bothSigns = (magnitudes: number[]): number[] => [...magnitudes, ...magnitudes.map((x) => -x)];

/** Magnitudes up to where the sigmoid's tail is about to underflow. */
export function tailLogits(dtype: Dtype): number[] {
  return [0, 1e-3, 1, 5, 9, 12, 15, 17, 20, 28, 40, dtype === 'float64' ? 300 : 80];
}

/** Magnitudes at which the tail is 0, and squares overflow. */
export function saturatedLogits(dtype: Dtype): number[] {
  const largest = { float16: 65504, float64: 1e300 }[dtype as string] ?? 1e38;
  return [2000, 1e4, round(dtype, Math.sqrt(largest) * 10), largest];
}
