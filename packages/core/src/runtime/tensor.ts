import type { TypedArray } from '../api/operand.js';
import type { NestedNumbers } from '../api/tensor.js';
import type { Driver } from '../driver.js';
import type { Dtype } from '../dtype.js';
import { invalidArgument } from '../errors.js';
import { formatShape, readIntegers, readShape, type Shape, sizeOf } from '../shape.js';
import { read, readItem, readNested, readSync } from './read.js';
import type { Handle } from './storage.js';

/** Where the runtime lacks `Symbol.dispose`, compilers that lower `using` look for this symbol. */
export const DISPOSE: typeof Symbol.dispose = Symbol.dispose ?? Symbol.for('Symbol.dispose');

/** Marks the tensors of every copy of this package. */
export const TENSOR_BRAND: unique symbol = Symbol.for('loglik.tensor');

function inferShape(value: unknown, size: number): Shape {
  const sizes = readIntegers('reshape', 'shape', value);
  const inferred = sizes.indexOf(-1);
  const rest = -sizeOf(sizes);
  if (inferred >= 0 && rest > 0 && size % rest === 0) sizes[inferred] = size / rest;
  if (sizeOf(sizes) === size) return readShape('reshape', 'shape', sizes);
  throw invalidArgument('reshape', `shape ${formatShape(sizes)} does not hold the tensor's ${size} elements`);
}

export class DeviceTensor<M> {
  readonly #handle: Handle<M>;
  #shape: Shape | undefined;

  constructor(handle: Handle<M>) {
    this.#handle = handle;
  }

  /** `undefined` for anything that is not a tensor. */
  static handleOf<M>(value: unknown): Handle<M> | undefined {
    return typeof value === 'object' && value !== null && #handle in value
      ? (value.#handle as unknown as Handle<M>)
      : undefined;
  }

  get shape(): Shape {
    return (this.#shape ??= Object.freeze([...this.#handle.shape]));
  }

  get dtype(): Dtype {
    return this.#handle.dtype;
  }

  get size(): number {
    return this.#handle.size;
  }

  get [TENSOR_BRAND](): true {
    return true;
  }

  reshape(shape: unknown): DeviceTensor<M> {
    const { runtime, storage, size, dtype } = this.#handle;
    const sizes = inferShape(shape, size);
    runtime.checkUsable('reshape', 'the tensor', this.#handle);
    return runtime.open(storage, sizes, dtype);
  }

  read(): Promise<TypedArray> {
    return read('read', this.#handle, (values) => values);
  }

  readSync(): TypedArray {
    return readSync(this.#handle);
  }

  item(): Promise<number> {
    return readItem(this.#handle);
  }

  toArray(): Promise<NestedNumbers> {
    return readNested(this.#handle);
  }

  dispose(): void {
    this.#handle.runtime.release(this.#handle);
  }

  [DISPOSE](): void {
    this.dispose();
  }

  toString(): string {
    const { runtime, dtype, shape, disposed } = this.#handle;
    return `Tensor(${dtype} ${formatShape(shape)} on ${runtime.driver.name}${disposed ? ', disposed' : ''})`;
  }

  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return this.toString();
  }
}

/** The class of a driver's tensors, with its hand-off property if it has one. */
export function tensorClass<M>({ handOff }: Driver<M>): typeof DeviceTensor<M> {
  if (!handOff) return DeviceTensor;
  class SharedTensor extends DeviceTensor<M> {}
  Object.defineProperty(SharedTensor.prototype, handOff.property, {
    get(this: SharedTensor): unknown {
      const handle = DeviceTensor.handleOf<M>(this)!;
      handle.runtime.checkUsable(handOff.property, 'the tensor', handle);
      handle.storage.handedOff = true;
      return handOff.expose(handle.storage.memory);
    },
  });
  return SharedTensor;
}
