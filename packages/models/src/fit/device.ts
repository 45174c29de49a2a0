import type { Backend, Tensor } from '@loglik/core';
import { describe, invalidArgument } from '@loglik/core/backend';
import { pastLimit } from './errors.js';

export type Precision = 'float32' | 'float64';
export type Floats = Float32Array | Float64Array;

export const FLOATS = { float32: Float32Array, float64: Float64Array } as const;
export const EPSILON: Readonly<Record<Precision, number>> = { float32: 2 ** -23, float64: 2 ** -52 };

/** The widest dtype in which the backend runs `needed`. */
export function precisionOf(op: string, k: Backend, needed: string): Precision {
  if (typeof (k as Partial<Backend> | null)?.supports !== 'function') {
    const remedy = k instanceof Promise ? '; await it first' : ', such as await createCpu()';
    throw invalidArgument(op, `the first argument must be a backend${remedy}, got ${describe(k)}`);
  }
  if (k.supports(needed, 'float64')) return 'float64';
  if (k.supports(needed, 'float32')) return 'float32';
  throw pastLimit(op, `it needs ${needed}, which ${k.name} does not support; use createCpu()`);
}

export interface HostTensor {
  readonly data: Floats;
  readonly shape: readonly number[];
}

export function operand(
  dtype: Precision,
  values: Floats,
  shape: readonly number[] = [values.length],
): HostTensor {
  return { data: values instanceof FLOATS[dtype] ? values : new FLOATS[dtype](values), shape };
}

/** Runs ops, reads the tensors that they give, and leaves none behind. */
export function compute<const T extends readonly (Tensor | null | undefined)[]>(
  k: Backend,
  ops: () => T,
): Promise<{ -readonly [I in keyof T]: T[I] extends Tensor ? Floats : Floats | undefined }> {
  let reads: unknown[] = [];
  k.scope(() => {
    reads = ops().map((tensor) => tensor?.read());
  });
  return Promise.all(reads) as never;
}

/** The tensors that outlive one step of a fit. */
export class Resident {
  readonly #k: Backend;
  readonly #tensors: Tensor[] = [];

  constructor(k: Backend) {
    this.#k = k;
  }

  keep<T extends Tensor>(make: () => T): T {
    const tensor = this.#k.scope(make);
    this.#tensors.push(tensor);
    return tensor;
  }

  upload(values: HostTensor | Int32Array): Tensor {
    return this.keep(() => this.#k.tensor(values));
  }

  dispose(): void {
    for (const tensor of this.#tensors.splice(0)) tensor.dispose();
  }
}

export async function withResident<T>(k: Backend, work: (resident: Resident) => Promise<T>): Promise<T> {
  const resident = new Resident(k);
  try {
    return await work(resident);
  } finally {
    resident.dispose();
  }
}
