import type { ArrayOf, Dtype } from '../dtype.js';

// Lets a program without the `esnext.disposable` library compile against these types.
declare global {
  interface SymbolConstructor {
    readonly dispose: unique symbol;
  }
}

export type NestedNumbers = number | NestedNumbers[];

/** Something that holds device memory until it is disposed, by hand or by `using`. */
export interface Owned {
  /** Disposing twice is harmless. */
  dispose(): void;
  [Symbol.dispose](): void;
}

/** A dense, row-major array on one backend. */
export interface Tensor<D extends Dtype = Dtype> extends Owned {
  readonly shape: readonly number[];
  readonly dtype: D;
  /** The number of elements. */
  readonly size: number;
  /** Another handle on the same memory, which is freed with its last handle. One size may be -1. */
  reshape(shape: readonly number[]): this;
  /** A flat copy of the value at this moment. 16-bit floats are widened; complex numbers are (re, im) pairs. */
  read(): Promise<ArrayOf<D>>;
  /** The same at once. `UNSUPPORTED` on WebGPU. */
  readSync(): ArrayOf<D>;
  /** A flat copy of a `float16` or `bfloat16` tensor's raw bits, as onnxruntime takes them. */
  readBits(): Promise<Uint16Array>;
  /** The one element of a real or integer tensor. */
  item(): Promise<number>;
  /** Nested arrays. A complex element is `[re, im]`. */
  toArray(): Promise<NestedNumbers>;
}
