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
