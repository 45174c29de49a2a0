import type { Dtype } from '../dtype.js';
import type { KernelName } from '../kernels.js';
import type { Call } from '../runtime/call.js';

/** Takes the caller's arguments unchecked. */
export type Method = <M>(
  call: Call<M>,
  a: unknown,
  b: unknown,
  c: unknown,
  d: unknown,
  e: unknown,
) => unknown;

export interface OpDefinition {
  /** The float dtypes that it takes. */
  readonly dtypes: readonly Dtype[];
  /** The kernels that it needs of a backend. */
  readonly kernels: readonly KernelName[];
  readonly method: Method;
}

/** A definition for each method of the interface `T`. */
export type Definitions<T> = { readonly [K in keyof T]: OpDefinition };
