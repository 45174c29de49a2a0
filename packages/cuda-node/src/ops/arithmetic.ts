import type { FastDivisor } from '../generated/arguments.js';

export function ceilPowerOfTwo(value: number): number {
  return value <= 1 ? 1 : 2 ** (32 - Math.clz32(Math.min(Math.ceil(value), 2 ** 30) - 1));
}

export function roundUp(value: number, grain: number): number {
  return grain * Math.ceil(value / grain);
}

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(value, most));
}

/** For a value from 1 to 2^31. */
export function fastDivisor(value: number): FastDivisor {
  const shift = 32 - Math.clz32(value - 1);
  // floor(2^32 · (2^shift - value) / value) + 1, in two steps that each stay within 53 bits.
  const scaled = (((1 << shift) >>> 0) - value) * 65536;
  const high = Math.floor(scaled / value);
  const multiplier = high * 65536 + Math.floor(((scaled - high * value) * 65536) / value) + 1;
  return { value, multiplier, shift };
}

/** Axes with the product of their sizes, as a kernel's `Axes` has them. */
export function axesOf<Axis extends { size: number }>(
  at: readonly Axis[],
): { size: number; at: readonly Axis[] } {
  return { size: at.reduce((product, { size }) => product * size, 1), at };
}
