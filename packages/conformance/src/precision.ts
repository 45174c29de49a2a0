import type { Dtype } from '@loglik/core';

// Nothing here comes from core: the suite must not share a mistake with what it checks.

export const REAL_DTYPES: readonly Dtype[] = ['float16', 'bfloat16', 'float32', 'float64'];
export const MATRIX_DTYPES: readonly Dtype[] = ['float32', 'float64', 'complex64', 'complex128'];
export const FLOAT_DTYPES: readonly Dtype[] = [...REAL_DTYPES, 'complex64', 'complex128'];
export const INTEGER_DTYPES: readonly Dtype[] = ['uint8', 'int32', 'int64'];
export const NUMBER_DTYPES: readonly Dtype[] = [...REAL_DTYPES, ...INTEGER_DTYPES];

export const isComplex = (dtype: Dtype): boolean => dtype === 'complex64' || dtype === 'complex128';
export const isDouble = (dtype: Dtype): boolean => dtype === 'float64' || dtype === 'complex128';
export const isInteger = (dtype: Dtype): boolean => INTEGER_DTYPES.includes(dtype);

/** The dtype of a loss on `dtype`. */
export const lossDtype = (dtype: Dtype): Dtype => (dtype === 'float64' ? dtype : 'float32');

/** The relative error of one rounding in the dtype that `dtype` is computed in. */
export const roundoffOf = (dtype: Dtype): number => (isDouble(dtype) ? 2 ** -53 : 2 ** -24);

const FRACTION_BITS: Partial<Record<Dtype, number>> = { float16: 10, bfloat16: 7, float32: 23, float64: 52 };
const LEAST_EXPONENTS: Partial<Record<Dtype, number>> = {
  float16: -14,
  bfloat16: -126,
  float32: -126,
  float64: -1022,
};

/** The gap between 1 and the next number of a real or integer dtype. */
export const spacingAtOne = (dtype: Dtype): number => 2 ** -(FRACTION_BITS[dtype] ?? 0);

/** For a float dtype it is subnormal. */
export const smallestPositive = (dtype: Dtype): number =>
  2 ** (LEAST_EXPONENTS[dtype] ?? 0) * spacingAtOne(dtype);

const LARGEST: Partial<Record<Dtype, number>> = {
  float16: 65504,
  bfloat16: (2 - 2 ** -7) * 2 ** 127,
  float32: (2 - 2 ** -23) * 2 ** 127,
};

/** Of a real dtype. */
export const largestFinite = (dtype: Dtype): number => LARGEST[dtype] ?? Number.MAX_VALUE;

const single = new Float32Array(1);
const singleBits = new Uint32Array(single.buffer);

function bitsOf(value: number): number {
  single[0] = value;
  return singleBits[0]!;
}

/** Adding and subtracting a number whose last place is a narrow type's last place rounds to nearest even. */
function shiftsByExponent(fractionBits: number, minExponent: number): Float64Array {
  const shift = (_: unknown, biased: number): number =>
    1.5 * 2 ** (Math.max(biased - 127, minExponent) - fractionBits + 52);
  return Float64Array.from({ length: 256 }, shift);
}

const HALVES = {
  float16: { shifts: shiftsByExponent(10, -14), largest: largestFinite('float16') },
  bfloat16: { shifts: shiftsByExponent(7, -126), largest: largestFinite('bfloat16') },
};
const INTEGER_RANGES = {
  uint8: [0, 255],
  int32: [-(2 ** 31), 2 ** 31 - 1],
  int64: [-(2 ** 63), 2 ** 63],
} as const;

/** Replaces each value with the one that the dtype stores for it. */
export function roundAll(dtype: Dtype, values: Float64Array): Float64Array {
  if (dtype === 'float32' || dtype === 'complex64') {
    for (let i = 0; i < values.length; i++) values[i] = Math.fround(values[i]!);
  } else if (dtype === 'float16' || dtype === 'bfloat16') {
    const { shifts, largest } = HALVES[dtype];
    for (let i = 0; i < values.length; i++) {
      const shift = shifts[(bitsOf(values[i]!) >>> 23) & 0xff]!;
      const rounded = values[i]! + shift - shift;
      values[i] = Math.abs(rounded) > largest ? rounded * Infinity : rounded;
    }
  } else if (dtype !== 'float64' && dtype !== 'complex128') {
    const [lowest, highest] = INTEGER_RANGES[dtype];
    for (let i = 0; i < values.length; i++)
      values[i] = Math.min(Math.max(Math.trunc(values[i]!) || 0, lowest), highest);
  }
  return values;
}

const one = new Float64Array(1);

export function round(dtype: Dtype, value: number): number {
  one[0] = value;
  return roundAll(dtype, one)[0]!;
}

/** For a value that bfloat16 holds exactly. */
export function bfloat16Bits(value: number): number {
  return bitsOf(value) >>> 16;
}

/** For a value that float16 holds exactly. */
export function float16Bits(value: number): number {
  if (Number.isNaN(value)) return 0x7e00;
  const bits = bitsOf(value);
  const sign = (bits >>> 16) & 0x8000;
  const magnitude = Math.abs(value);
  if (magnitude === Infinity) return sign | 0x7c00;
  if (magnitude < 2 ** -14) return sign | (magnitude * 2 ** 24);
  return sign | (((bits & 0x7fffffff) >>> 13) - (112 << 10));
}
