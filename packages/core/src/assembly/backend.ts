import type { Booleans, DtypeOf, Operand, TypedArray } from '../api/operand.js';
import type { Tensor } from '../api/tensor.js';
import type { BackendInfo } from '../driver.js';
import type { Dtype } from '../dtype.js';
import type { OpName, Ops } from '../ops/index.js';

/** The options of every backend's factory. */
export interface BackendOptions {
  /** The dtype of plain numbers that no typed operand decides: `float64`, or `float32` on WebGPU. */
  defaultDtype?: 'float32' | 'float64';
}

export interface TensorOptions<D extends Dtype = Dtype> {
  shape?: readonly number[];
  dtype?: D;
}

/** Memory to borrow: `data` on the native CPU engine, a `GPUBuffer` on WebGPU, a device `pointer` on CUDA. */
export type WrapSource<D extends Dtype = Dtype> =
  | { readonly data: TypedArray; readonly shape?: readonly number[]; readonly dtype?: D }
  | { readonly buffer: object; readonly shape: readonly number[]; readonly dtype: D }
  | { readonly pointer: bigint; readonly shape: readonly number[]; readonly dtype: D };

export interface MemoryUsage {
  /** The caller's undisposed tensors. */
  tensors: number;
  /** The memory that they hold, borrowed memory aside. */
  usedBytes: number;
  /** `usedBytes`, and what the pool keeps for reuse. */
  reservedBytes: number;
}

/** The ops on one device. `H` is what its tensors add for hand-off, such as `buffer` or `pointer`. */
export interface Backend<H = unknown> extends Ops<H> {
  readonly name: string;
  readonly info: BackendInfo;
  /** Whether that method takes that float dtype here. */
  supports(op: OpName | (string & {}), dtype: Dtype): boolean;
  /** Copies any operand to the device, converting it if `dtype` differs. */
  tensor<D extends Dtype>(
    values: Operand | bigint | Booleans,
    options: TensorOptions<D> & { dtype: D },
  ): Tensor<D> & H;
  tensor<V extends Operand>(
    values: V,
    options?: TensorOptions & { dtype?: undefined },
  ): Tensor<DtypeOf<V>> & H;
  tensor(values: Operand | bigint | Booleans, options?: TensorOptions): Tensor & H;
  /** A tensor with arbitrary contents, for `out`. */
  empty<D extends Dtype>(shape: readonly number[], dtype: D): Tensor<D> & H;
  /** Borrows memory with no copy, and never frees it. */
  wrap<S extends WrapSource>(source: S): Tensor<DtypeOf<S>> & H;
  /** Runs a synchronous function, and disposes the tensors made in it except those that it returns. */
  scope<T>(fn: () => T): T;
  /** Resolves when queued work is done. Rejects once with the oldest data error that no read has reported. */
  sync(): Promise<void>;
  memory(): MemoryUsage;
  /** Frees everything. Reads in flight still complete. */
  dispose(): void;
  [Symbol.dispose](): void;
}
