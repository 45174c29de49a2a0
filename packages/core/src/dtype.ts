export type RealDtype = 'float16' | 'bfloat16' | 'float32' | 'float64';
export type ComplexDtype = 'complex64' | 'complex128';
export type IntegerDtype = 'uint8' | 'int32' | 'int64';
export type FloatDtype = RealDtype | ComplexDtype;
export type MatrixDtype = 'float32' | 'float64' | ComplexDtype;
export type Dtype = FloatDtype | IntegerDtype;

/** The typed array that a tensor of dtype `D` reads as. */
export type ArrayOf<D extends Dtype> = {
  float16: Float32Array;
  bfloat16: Float32Array;
  float32: Float32Array;
  float64: Float64Array;
  complex64: Float32Array;
  complex128: Float64Array;
  uint8: Uint8Array;
  int32: Int32Array;
  int64: BigInt64Array;
}[D];

export const BYTES_PER_ELEMENT: Readonly<Record<Dtype, number>> = {
  float16: 2,
  bfloat16: 2,
  float32: 4,
  float64: 8,
  complex64: 8,
  complex128: 16,
  uint8: 1,
  int32: 4,
  int64: 8,
};

export const DTYPES = Object.keys(BYTES_PER_ELEMENT) as readonly Dtype[];
export const REAL_DTYPES: readonly RealDtype[] = ['float16', 'bfloat16', 'float32', 'float64'];
export const MATRIX_DTYPES: readonly MatrixDtype[] = ['float32', 'float64', 'complex64', 'complex128'];

export function isDtype(value: unknown): value is Dtype {
  return typeof value === 'string' && Object.hasOwn(BYTES_PER_ELEMENT, value);
}

export function isComplex(dtype: Dtype): dtype is ComplexDtype {
  return dtype === 'complex64' || dtype === 'complex128';
}

export function isInteger(dtype: Dtype): dtype is IntegerDtype {
  return dtype === 'int64' || dtype === 'int32' || dtype === 'uint8';
}

export function isHalf(dtype: Dtype): dtype is 'float16' | 'bfloat16' {
  return dtype === 'float16' || dtype === 'bfloat16';
}

/** The dtype in which a loss on `D` is computed and returned. */
export type ComputeDtype<D extends RealDtype> = {
  float16: 'float32';
  bfloat16: 'float32';
  float32: 'float32';
  float64: 'float64';
}[D];

export function computeDtype(dtype: RealDtype): 'float32' | 'float64' {
  return dtype === 'float64' ? 'float64' : 'float32';
}
