import type { TypedArray } from '../api/operand.js';
import type { NestedNumbers } from '../api/tensor.js';
import type { Driver } from '../driver.js';
import type { Dtype } from '../dtype.js';
import { invalidArgument, type LoglikError, TENSOR_BRAND } from '../errors.js';
import { formatShape, readIntegers, readShape, type Shape, sizeOf } from '../shape.js';
import { read, readBits, readItem, readNested, readSync } from './read.js';
import type { Handle } from './storage.js';

/** Where the runtime lacks `Symbol.dispose`, compilers that lower `using` look for this symbol. */
export const DISPOSE: typeof Symbol.dispose = Symbol.dispose ?? Symbol.for('Symbol.dispose');

export function proxyError(op: string, name: string): LoglikError {
  const remedy = 'use the tensor itself, and keep it out of deeply reactive state';
  return invalidArgument(op, `${name} is inside a Proxy, which hides its memory; ${remedy}`);
}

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

  static #checked<M>(op: string, tensor: DeviceTensor<M>): Handle<M> {
    if (#handle in tensor) return tensor.#handle;
    throw proxyError(op, 'the tensor');
  }

  get shape(): Shape {
    const { shape } = DeviceTensor.#checked('shape', this);
    return (this.#shape ??= Object.freeze([...shape]));
  }

  get dtype(): Dtype {
    return DeviceTensor.#checked('dtype', this).dtype;
  }

  get size(): number {
    return DeviceTensor.#checked('size', this).size;
  }

  get [TENSOR_BRAND](): true {
    return true;
  }

  /** Vue wraps no object with a tag of its own in a Proxy, so tensors work in its reactive state. */
  get [Symbol.toStringTag](): string {
    return 'Tensor';
  }

  reshape(shape: unknown): object {
    const handle = DeviceTensor.#checked('reshape', this);
    const { runtime, storage, size, dtype } = handle;
    const sizes = inferShape(shape, size);
    runtime.checkUsable('reshape', 'the tensor', handle);
    return runtime.open(storage, sizes, dtype);
  }

  read(): Promise<TypedArray> {
    return read('read', DeviceTensor.#checked('read', this), (values) => values);
  }

  readSync(): TypedArray {
    return readSync(DeviceTensor.#checked('readSync', this));
  }

  readBits(): Promise<Uint16Array> {
    return readBits(DeviceTensor.#checked('readBits', this));
  }

  item(): Promise<number> {
    return readItem(DeviceTensor.#checked('item', this));
  }

  toArray(): Promise<NestedNumbers> {
    return readNested(DeviceTensor.#checked('toArray', this));
  }

  dispose(): void {
    const handle = DeviceTensor.#checked('dispose', this);
    handle.runtime.release(handle);
  }

  [DISPOSE](): void {
    this.dispose();
  }

  toString(): string {
    const handle = DeviceTensor.handleOf(this);
    if (!handle) return 'Tensor(inside a Proxy)';
    const { runtime, dtype, shape, disposed } = handle;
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
      const handle = DeviceTensor.handleOf<M>(this);
      if (!handle) throw proxyError(handOff.property, 'the tensor');
      handle.runtime.checkUsable(handOff.property, 'the tensor', handle);
      handle.storage.handedOff = true;
      return handOff.expose(handle.storage.memory);
    },
  });
  return SharedTensor;
}
