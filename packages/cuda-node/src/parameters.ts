import type { Dtype } from '@loglik/core';
import type { Typed } from '@loglik/core/backend';
import type { Pointer } from './addon.js';

/** As `enum Dtype` in kernels/common/typed.cuh. A complex dtype has the code of its parts. */
const DTYPE_CODES: Readonly<Record<Dtype, number>> = {
  float16: 0,
  bfloat16: 1,
  float32: 2,
  float64: 3,
  uint8: 4,
  int32: 5,
  int64: 6,
  complex64: 2,
  complex128: 3,
};

/** Writes a kernel's one struct, field by field. Every field is 8 bytes wide. */
export class Parameters {
  readonly buffer = new ArrayBuffer(1024);
  readonly #words = new Int32Array(this.buffer);
  readonly #reals = new Float64Array(this.buffer);
  #fields = 0;

  get bytes(): number {
    return 8 * this.#fields;
  }

  reset(): this {
    this.#fields = 0;
    return this;
  }

  /** An `Index`: a safe integer, or a flag. */
  int(value: number | boolean): this {
    const at = 2 * this.#fields++;
    this.#words[at] = +value;
    this.#words[at + 1] = Math.floor(+value / 2 ** 32);
    return this;
  }

  pointer(value: Pointer | null): this {
    return this.int(value ?? 0);
  }

  real(value: number): this {
    this.#reals[this.#fields++] = value;
    return this;
  }

  /** A `Typed`, which is null unless given a tensor. */
  typed(value: Typed<Pointer> | number | null): this {
    if (value === null || typeof value === 'number') return this.int(0).int(0);
    return this.int(value.memory).int(DTYPE_CODES[value.dtype]);
  }

  /** An `Axes`, from each axis's size and then its strides. */
  axes(axes: readonly (readonly number[])[], tensors: number): this {
    this.int(axes.length).int(axes.reduce((size, axis) => size * axis[0]!, 1));
    for (let axis = 0; axis < 8; axis++) for (let i = 0; i <= tensors; i++) this.int(axes[axis]?.[i] ?? 0);
    return this;
  }
}
