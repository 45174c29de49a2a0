import type { TypedArray } from '../api/operand.js';
import type { Dtype } from '../dtype.js';
import type { Shape } from '../shape.js';
import type { ArrayType } from './typed-array.js';

/** An operand that has been read and checked, but not yet put on the device. Using it runs no caller's code. */
export interface Described {
  /** As the caller knows it, for messages. */
  readonly name: string;
  readonly shape: Shape;
  readonly size: number;
  /** `null` for plain numbers, which take their dtype from the call. */
  readonly dtype: Dtype | null;
}

export interface HostSource extends Described {
  readonly handle: null;
  /** Dense, and stored as `dtype`; float64 for plain numbers. */
  readonly data: TypedArray;
}

/** What reading host data needs from the call. */
export interface Intake {
  readonly op: string;
  /** Refuses a tensor that the backend could not hold, before anything is allocated for it. */
  checkBytes(name: string, bytes: number): void;
  /** An array with arbitrary contents, for use until the call returns. */
  stage(type: ArrayType, length: number): TypedArray;
}
