import type { Dtype } from '@loglik/core';
import type { Fault, Scratch, Typed } from '@loglik/core/backend';
import type { Engine, Memory } from './engine.js';
import { THRESHOLDS, type Thresholds } from './thresholds.js';

// The places of the fields of `Call` in kernels/abi.h.
const FAULT_INDEX = Object.keys(THRESHOLDS).length;
const FAULT_VALUE = FAULT_INDEX + 1;
const FAULT_LABEL = FAULT_INDEX + 2;
const WORKSPACE = FAULT_INDEX + 3;
const WORKSPACE_BYTES = FAULT_INDEX + 4;
const KERNEL = FAULT_INDEX + 5;
export const CALL_LENGTH = 128;

const DTYPE_CODES: Readonly<Record<Dtype, number>> = {
  float16: 0,
  bfloat16: 1,
  float32: 2,
  float64: 3,
  complex64: 4,
  complex128: 5,
  uint8: 6,
  int32: 7,
  int64: 8,
};

/** Enough for small calls, which then take nothing from the pool. */
export const OWN_WORKSPACE_BYTES = 256 << 10;

/** Writes a plan where the kernels read it, as a flat list of numbers, and runs it. */
export class Call {
  readonly #engine: Engine;
  readonly #workspace: number;
  #slots: Float64Array;
  #next = 0;

  constructor(engine: Engine, workspace: number, thresholds: Partial<Thresholds>) {
    this.#engine = engine;
    this.#workspace = workspace;
    this.#slots = engine.call;
    this.#slots.set(Object.values({ ...THRESHOLDS, ...thresholds }));
  }

  begin(kernel: number): this {
    this.#slots = this.#engine.call;
    this.#next = KERNEL;
    return this.number(kernel);
  }

  number(value: number): this {
    this.#slots[this.#next++] = value;
    return this;
  }

  flag(value: boolean): this {
    return this.number(value ? 1 : 0);
  }

  dtype(dtype: Dtype): this {
    return this.number(DTYPE_CODES[dtype]);
  }

  memory(memory: Memory | null): this {
    return this.number(memory === null ? 0 : memory.address);
  }

  typed(typed: Typed<Memory> | null): this {
    return typed === null ? this.number(0).number(0) : this.dtype(typed.dtype).memory(typed.memory);
  }

  numberOrTyped(value: number | Typed<Memory>): this {
    return typeof value === 'number' ? this.number(value).typed(null) : this.number(0).typed(value);
  }

  run(scratch: Scratch<Memory>): Fault | undefined {
    const wanted = this.#runWith(this.#workspace, OWN_WORKSPACE_BYTES);
    if (wanted > 0) this.#runWith(scratch(wanted).address, wanted);
    return this.#slots[FAULT_INDEX]! < 0 ? undefined : this.#fault();
  }

  #runWith(workspace: number, bytes: number): number {
    const slots = (this.#slots = this.#engine.call);
    slots[WORKSPACE] = workspace;
    slots[WORKSPACE_BYTES] = bytes;
    return this.#engine.run();
  }

  #fault(): Fault {
    const slots = this.#slots;
    const value = slots[FAULT_VALUE]!;
    // A double can have rounded a 64-bit label.
    const label = new BigInt64Array(slots.buffer, slots.byteOffset + 8 * FAULT_LABEL, 1)[0]!;
    return {
      index: slots[FAULT_INDEX]!,
      value: !Number.isSafeInteger(value) && Number(label) === value ? label : value,
    };
  }
}
