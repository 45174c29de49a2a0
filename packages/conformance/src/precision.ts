import type { Dtype } from '@loglik/core';

// Nothing here comes from core: the suite must not share a mistake with what it checks.

export const REAL_DTYPES: readonly Dtype[] = ['float16', 'bfloat16', 'float32', 'float64'];
export const MATRIX_DTYPES: readonly Dtype[] = ['float32', 'float64', 'complex64', 'complex128'];
export const FLOAT_DTYPES: readonly Dtype[] = [...REAL_DTYPES, 'complex64', 'complex128'];
export const INTEGER_DTYPES: readonly Dtype[] = ['uint8', 'int32', 'int64'];

export const isComplex = (dtype: Dtype): boolean => dtype === 'complex64' || dtype === 'complex128';
export const isDouble = (dtype: Dtype): boolean => dtype === 'float64' || dtype === 'complex128';
export const isInteger = (dtype: Dtype): boolean => INTEGER_DTYPES.includes(dtype);

/** The dtype of a loss on `dtype`. */
export const lossDtype = (dtype: Dtype): Dtype => (dtype === 'float64' ? dtype : 'float32');

const single = new Float32Array(1);
const singleBits = new Uint32Array(single.buffer);

function bitsOf(value: number): number {
  single[0] = value;
  return singleBits[0]!;
}

type Rounding = (value: number) => number;

function narrowFloat(fractionBits: number, minExponent: number, largest: number): Rounding {
  // Adding and subtracting a number whose last place is the narrow type's last place rounds to nearest even.
  const shifts = Float64Array.from(
    { length: 256 },
    (_, biased) => 1.5 * 2 ** (Math.max(biased - 127, minExponent) - fractionBits + 52),
  );
  return (value) => {
    const shift = shifts[(bitsOf(value) >>> 23) & 0xff]!;
    const rounded = value + shift - shift;
    return Math.abs(rounded) > largest ? rounded * Infinity : rounded;
  };
}

function integer(lowest: number, highest: number): Rounding {
  return (value) => Math.min(Math.max(Math.trunc(value) || 0, lowest), highest);
}

/** The value that a dtype stores for a number. */
export const ROUND: Readonly<Record<Dtype, Rounding>> = {
  float16: narrowFloat(10, -14, 65504),
  bfloat16: narrowFloat(7, -126, (2 - 2 ** -7) * 2 ** 127),
  float32: Math.fround,
  float64: (value) => value,
  complex64: Math.fround,
  complex128: (value) => value,
  uint8: integer(0, 255),
  int32: integer(-(2 ** 31), 2 ** 31 - 1),
  int64: integer(-(2 ** 63), 2 ** 63),
};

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
