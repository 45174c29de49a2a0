import type { Dtype, RealDtype } from '../dtype.js';
import type { Tensor } from './tensor.js';

export type TypedArray =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | Uint8Array
  | Uint8ClampedArray
  | Uint16Array
  | Uint32Array
  | BigInt64Array
  | BigUint64Array;

/** Plain arrays to any depth, whose innermost rows may be typed arrays. */
export type NestedArray = readonly (number | bigint | TypedArray | NestedArray)[];

interface HostArrayFields {
  /** A typed array, or a flat array of numbers. */
  readonly data: { readonly length: number };
  readonly dtype?: string;
  readonly type?: string;
  /** In elements. */
  readonly strides?: readonly number[];
  /** Another name for `strides`. A method of this name is ignored. */
  readonly stride?: readonly number[] | (() => unknown);
  /** In elements. Without it, `data` must be exactly as long as the shape needs. */
  readonly offset?: number;
}

/** Flat data with a shape, as onnxruntime, Transformers.js, ndarray and stdlib hold it. */
export type HostArray = HostArrayFields &
  ({ readonly shape: readonly number[] } | { readonly dims: readonly number[] });

/** A tensor, or host data that the call has finished with when it returns. */
export type Operand = Tensor | number | TypedArray | NestedArray | HostArray;

/** Class indices. A lone one may be a bigint, as an element of a `BigInt64Array` is. */
export type Labels = Operand | bigint;

/** Read as `uint8`, where an op takes them. */
export type Booleans = boolean | readonly Booleans[];

/** The dtype that `tensor()` gives to `V` when none is asked for. */
export type DtypeOf<V> =
  V extends Tensor<infer D>
    ? D
    : V extends Float32Array
      ? 'float32'
      : V extends Float64Array
        ? 'float64'
        : V extends Uint8Array | Uint8ClampedArray
          ? 'uint8'
          : V extends Int8Array | Int16Array | Uint16Array | Int32Array
            ? 'int32'
            : V extends Uint32Array | BigInt64Array | BigUint64Array
              ? 'int64'
              : V extends { readonly dtype: infer D extends Dtype }
                ? D
                : V extends { readonly dtype: string } | { readonly type: string }
                  ? Dtype
                  : V extends { readonly data: infer Data }
                    ? DtypeOf<Data>
                    : V extends number | readonly (number | readonly (number | readonly number[])[])[]
                      ? Exclude<RealDtype, 'float16' | 'bfloat16'>
                      : Dtype;

/** The dtypes that operand `V` can force on a call. Plain numbers and arrays leave any. */
export type DtypesAllowedBy<V> = V extends number | readonly unknown[]
  ? Dtype
  : V extends { readonly data: readonly unknown[]; readonly dtype?: undefined; readonly type?: undefined }
    ? Dtype
    : V extends { readonly type: infer D extends Dtype; readonly dtype?: undefined }
      ? D
      : DtypeOf<V>;

/** Those of `Taken`, the dtypes of an op, that are among `Allowed`. If none is, the call fails, and any will do. */
export type Narrowed<Taken extends Dtype, Allowed> = Taken &
  ([Taken & Allowed] extends [never] ? Taken : Allowed);

/** The dtype of an op that takes `Taken`, as far as the types of the operands that share it tell. */
export type SharedDtype<Taken extends Dtype, X, Y = number, Z = number> = Narrowed<
  Taken,
  DtypesAllowedBy<X> & DtypesAllowedBy<Y> & DtypesAllowedBy<Z>
>;
